/* What the system gathers of a flood of sends is not kept back once the sender has closed. */
#include "data.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

API_TEST(EndpointPromises, AFloodArrivesAfterItsSenderHasClosedAndExited, processes)
{
    static const uint64_t count = 150;
    run(
        {},
        [](Side &s) {
            s.peers[0].mortal = true;
            s.exchange(8);
            s.barrier();
            s.hear(0, false);
            s.send(8, 2); /* It is never read, and a socket closed with unread bytes resets. */
            s.tell("sent");
            for (uint64_t i = 0; i < count; ++i) {
                s.recv(8, 3);
            }
            s.await_exit();
        },
        [](Side &s) {
            ucp_request_param_t at_once = {};
            at_once.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
            Data data(8, 3);
            s.exchange(8);
            s.barrier();
            s.tell("no more progress");
            s.hear(0, false);
            for (uint64_t i = 0; i < count; ++i) {
                while (ucp_tag_send_nbx(s.ep(), data.buffer(), 8, 3, &at_once) != nullptr) {
                    ucp_worker_progress(s.worker);
                }
            }
            require_ok(s.close(s.ep()));
            for (int fd = 0; fd < 64; ++fd) {
                int corked = 0;
                socklen_t size = sizeof(corked);
                require(getsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, &size) != 0 || corked == 0);
            }
            s.shut_down();
            Side::vanish();
        });
}
