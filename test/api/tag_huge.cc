/* A message longer than 4 GiB, made of pieces and checked as it passes, in little memory. */
#include "data.h"

namespace
{

constexpr size_t piece = MiB + 3;
constexpr size_t pieces = 4100;

/* Piece number i starts i bytes into the pattern, so that no two are alike. */
struct Checker {
    uint64_t good = 0;

    static ucs_status_t unpack(void *state, size_t offset, const void *bytes, size_t length)
    {
        for (size_t done = 0; done < length;) {
            size_t within = (offset + done) % piece;
            size_t count = std::min(length - done, piece - within);
            if (!is_pattern(static_cast<const char *>(bytes) + done, count, 1,
                            (offset + done) / piece + within)) {
                return UCS_ERR_IO_ERROR;
            }
            done += count;
        }
        static_cast<Checker *>(state)->good += length;
        return UCS_OK;
    }
};

} // namespace

API_TEST(TagHuge, IovIntoGeneric, one_worker | processes)
{
    skip_if_scaled();
    ucp_request_param_t param = {};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
    run(
        {},
        [&](Side &s) {
            Data source(piece + pieces, 1);
            std::vector<ucp_dt_iov_t> list(pieces);
            for (size_t i = 0; i < pieces; ++i) {
                list[i] = {static_cast<char *>(source.buffer()) + i, piece};
            }
            param.datatype = ucp_dt_make_iov();
            require_ok(s.wait(ucp_tag_send_nbx(s.ep(), list.data(), pieces, 1, &param)));
        },
        [&](Side &s) {
            ucp_generic_dt_ops_t ops = {};
            ops.start_unpack = [](void *, void *buffer, size_t) { return buffer; };
            ops.packed_size = [](void *) { return piece * pieces; };
            ops.unpack = Checker::unpack;
            ops.finish = [](void *) {};
            Checker checker;
            EXPECT_EQ(piece * pieces, s.await_message(1));
            require_ok(ucp_dt_create_generic(&ops, nullptr, &param.datatype));
            EXPECT_EQ(UCS_OK, s.wait(ucp_tag_recv_nbx(s.worker, &checker, 1, 1, 1, &param)));
            EXPECT_EQ(piece * pieces, checker.good);
            ucp_dt_destroy(param.datatype);
        });
}
