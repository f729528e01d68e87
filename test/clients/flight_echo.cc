/*
 * Arrow Flight on its ucx transport: a listener, a worker and a thread for each client, and active
 * messages. Clients in another process have a server echo record batches. It prints "ok".
 */
#include <arrow/array.h>
#include <arrow/flight/client.h>
#include <arrow/flight/server.h>
#include <arrow/flight/transport/ucx/ucx.h>
#include <arrow/record_batch.h>

#include <cstdio>
#include <numeric>
#include <sys/wait.h>
#include <unistd.h>

using namespace arrow;
using namespace arrow::flight;

namespace
{

class Echo : public FlightServerBase
{
    Status DoExchange(const ServerCallContext &, std::unique_ptr<FlightMessageReader> reader,
                      std::unique_ptr<FlightMessageWriter> writer) override
    {
        ARROW_ASSIGN_OR_RAISE(auto columns, reader->GetSchema());
        ARROW_RETURN_NOT_OK(writer->Begin(columns));
        for (;;) {
            ARROW_ASSIGN_OR_RAISE(auto chunk, reader->Next());
            if (chunk.data == nullptr) {
                return Status::OK();
            }
            ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(*chunk.data));
        }
    }
};

Status call(int port)
{
    auto columns = schema({field("n", int64())});
    ARROW_ASSIGN_OR_RAISE(auto location, Location::ForScheme("ucx", "127.0.0.1", port));
    ARROW_ASSIGN_OR_RAISE(auto client, FlightClient::Connect(location));
    ARROW_ASSIGN_OR_RAISE(auto exchange, client->DoExchange(FlightDescriptor::Command("echo")));
    ARROW_RETURN_NOT_OK(exchange.writer->Begin(columns));

    for (int64_t rows = 1; rows <= 1 << 20; rows *= 4) {
        std::vector<int64_t> values(rows);
        std::iota(values.begin(), values.end(), rows);
        auto batch = RecordBatch::Make(columns, rows,
                                       {std::make_shared<Int64Array>(rows, Buffer::Wrap(values))});
        ARROW_RETURN_NOT_OK(exchange.writer->WriteRecordBatch(*batch));
        ARROW_ASSIGN_OR_RAISE(auto chunk, exchange.reader->Next());
        if (chunk.data == nullptr || !chunk.data->Equals(*batch)) {
            return Status::Invalid("a batch of ", rows, " rows came back changed");
        }
    }
    ARROW_RETURN_NOT_OK(exchange.writer->DoneWriting());
    ARROW_RETURN_NOT_OK(exchange.writer->Close());
    return client->Close();
}

Status call_thrice(int from_server)
{
    int port;

    if (read(from_server, &port, sizeof(port)) != sizeof(port)) {
        return Status::IOError("the server did not start");
    }
    return call(port) & call(port) & call(port);
}

Status serve(int to_client)
{
    Echo server;
    ARROW_ASSIGN_OR_RAISE(auto location, Location::ForScheme("ucx", "127.0.0.1", 0));
    ARROW_RETURN_NOT_OK(server.Init(FlightServerOptions(location)));
    int port = server.port(), status = -1;

    if (write(to_client, &port, sizeof(port)) == sizeof(port)) {
        wait(&status);
    }
    ARROW_RETURN_NOT_OK(server.Shutdown());
    return status == 0 ? Status::OK() : Status::IOError("the client failed");
}

} // namespace

int main()
{
    int ends[2];

    if (pipe(ends) != 0) {
        return 1;
    }
    bool is_client = fork() == 0;
    close(ends[is_client ? 1 : 0]);
    transport::ucx::InitializeFlightUcx();

    Status status = is_client ? call_thrice(ends[0]) : serve(ends[1]);
    if (!status.ok() || !is_client) {
        puts(status.ok() ? "ok" : status.ToString().c_str());
    }
    return !status.ok();
}
