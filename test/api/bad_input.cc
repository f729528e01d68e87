/* A bad setting, parameter, address or peer gets a status and one line in the log. */
#include "data.h"

namespace
{

class Variable
{
  public:
    Variable(const char *name, const char *value) : name(name)
    {
        os::set_env(name, value);
    }
    ~Variable()
    {
        os::set_env(name, nullptr);
    }

  private:
    const char *name;
};

ucs_status_t try_connect(Side &s, const std::string &address, ucp_ep_h *ep_p,
                         Failure *failure = nullptr)
{
    const std::vector<char> exact(address.begin(), address.end());
    ucp_ep_params_t params = s.ep_params(failure);
    params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = reinterpret_cast<const ucp_address_t *>(exact.data());
    return ucp_ep_create(s.worker, &params, ep_p);
}

void expect_refusal(ucs_status_ptr_t result, ucs_status_t status, Where where = {})
{
    testing::ScopedTrace trace(where.file, where.line, "");
    EXPECT_EQ(UCS_STATUS_PTR(status), result);
    expect_one_line({}, where);
}

} // namespace

API_TEST(BadInputPromises, ValueInTheEnvironment, once)
{
    const char *cases[][2] = {{"UCX_RNDV_THRESH", "banana"},
                              {"UCX_ZCOPY_THRESH", "12 parsecs"},
                              {"UCX_RNDV_SCHEME", "pigeon"},
                              {"UCX_MAX_RNDV_RAILS", "-3"},
                              {"UCX_UNEXPECTED_BUDGET", "99999999999999999999999G"},
                              {"UCX_KEEPALIVE_INTERVAL", "soon"}};
    for (const auto &[name, value] : cases) {
        Variable variable(name, value);
        ucp_params_t params = {};
        params.field_mask = UCP_PARAM_FIELD_FEATURES;
        params.features = UCP_FEATURE_TAG;
        ucp_context_h context = nullptr;
        require(ucp_init(&params, nullptr, &context) == UCS_ERR_INVALID_PARAM);
        expect_one_line({name, value});
    }
}

API_TEST(BadInputPromises, NameOrValueGivenToModify, once)
{
    ucp_config_t *config = make_config({});
    EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_config_modify(config, "RNDV_THRESH", "banana"));
    expect_one_line({"RNDV_THRESH", "banana"});
    EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_config_modify(config, "RNDV_TRESH", "1"));
    ucp_config_release(config);
}

API_TEST(BadInputPromises, NoSuchTransportOrDevice, once)
{
    Options options;
    ucp_context_h context = nullptr;
    options.settings = {"TLS=pigeon"};
    require(make_context(options, 0, &context) != UCS_OK);
    expect_one_line({"UCX_TLS", "pigeon"});
    options.settings = {"TLS=tcp", "NET_DEVICES=nosuch0"};
    require(make_context(options, 0, &context) != UCS_OK);
    expect_one_line({"UCX_NET_DEVICES", "nosuch0"});
}

API_TEST(BadInputPromises, MissingOrUnsupportedFeatures, once)
{
    Options options;
    ucp_context_h context = nullptr;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_DEVICE;
    require(make_context(options, 0, &context) == UCS_ERR_UNSUPPORTED);
    expect_one_line({});
    options.adjust_context = [](ucp_params_t &params) { params.field_mask = 0; };
    require(make_context(options, 0, &context) == UCS_ERR_INVALID_PARAM);
    expect_one_line({});
}

API_TEST(BadInputPromises, EndpointWithNoDestination, once)
{
    run({}, [](Side &s) {
        ucp_ep_params_t params = {};
        ucp_ep_h ep = nullptr;
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_ep_create(s.worker, &params, &ep));
        expect_one_line({});
    });
}

API_TEST(BadInputPromises, TagsWorkEvenIfTheFeatureWasNotAskedFor, one_worker)
{
    Options options;
    options.features = UCP_FEATURE_RMA;
    Body body = [](Side &s) { s.exchange(300007); };
    run(options, body, body);
}

API_TEST(BadInputPromises, GpuMemoryAndUnknownDatatypes, once)
{
    run({}, [](Side &s) {
        ucp_ep_h ep = s.connect(address_of(s.worker));
        char byte = 0;
        ucp_request_param_t param = {};
        param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
        param.memory_type = UCS_MEMORY_TYPE_CUDA;
        expect_refusal(ucp_tag_send_nbx(ep, &byte, 1, 0, &param), UCS_ERR_UNSUPPORTED);
        expect_refusal(ucp_tag_recv_nbx(s.worker, &byte, 1, 0, 0, &param), UCS_ERR_UNSUPPORTED);
        param.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
        for (ucp_datatype_t datatype : {ucp_datatype_t(5), ucp_dt_make_contig(16)}) {
            param.datatype = datatype;
            EXPECT_TRUE(UCS_PTR_IS_ERR(ucp_tag_send_nbx(ep, &byte, SIZE_MAX / 8, 0, &param)));
            expect_one_line({});
            EXPECT_TRUE(
                UCS_PTR_IS_ERR(ucp_tag_recv_nbx(s.worker, &byte, SIZE_MAX / 8, 0, 0, &param)));
            expect_one_line({});
        }
        require_ok(s.close(ep));
    });
}

/* With no network transport, since damaged bytes could name any host. */
API_TEST(BadInputPromises, MalformedAddress, one_worker)
{
    run({}, [](Side &s) {
        ucp_ep_h ep = nullptr;
        std::string junk(4096, '\0');
        for (uint64_t pattern = 0; pattern < 20; ++pattern) {
            EXPECT_NE(UCS_OK, try_connect(s, junk, &ep));
            expect_one_line({"address"});
            fill_pattern(junk.data(), junk.size(), pattern);
        }
        const std::string good = address_of(s.worker);
        for (size_t i = 0; i < 2 * good.size(); ++i) {
            std::string damaged = good;
            damaged[i / 2] = static_cast<char>(damaged[i / 2] ^ (i % 2 == 0 ? 0x01 : 0xf0));
            EXPECT_EQ(UCS_ERR_INVALID_ADDR, try_connect(s, damaged, &ep)) << i;
            expect_one_line({"address"});
        }
    });
}

API_TEST(BadInputPromises, PeerWithNoTransportInCommon, two_workers)
{
    run({}, [](Side &s) {
        Side lonely;
        lonely.options.settings = {"TLS=self"};
        require_ok(make_context(lonely.options, 1, &lonely.context));
        require_ok(make_worker(lonely.options, lonely.context, &lonely.worker));
        ucp_ep_h ep = nullptr;
        EXPECT_EQ(UCS_ERR_UNREACHABLE, try_connect(s, address_of(lonely.worker), &ep));
        expect_one_line({"UCX_TLS"});
        lonely.shut_down();
    });
}

API_TEST(BadInputPromises, PeerThatIsNoLongerThere, two_workers)
{
    for (auto mode : {UCP_ERR_HANDLING_MODE_NONE, UCP_ERR_HANDLING_MODE_PEER}) {
        Options options;
        options.err_mode = mode;
        run(options, [&](Side &s) {
            ucp_worker_h gone = nullptr;
            require_ok(make_worker(options, s.context, &gone));
            std::string address = address_of(gone);
            ucp_worker_destroy(gone);

            Failure failure;
            bool handled = mode == UCP_ERR_HANDLING_MODE_PEER;
            ucp_ep_h ep = s.connect(address, handled ? &failure : nullptr);
            Data data(100, 1);
            for (int attempt = 0; attempt < 3; ++attempt) {
                EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(s.post_sync(data, 1, ep))));
            }
            s.wait([&] { return failure.calls == (handled ? 1 : 0); });
            s.close(ep);
            /* A handler is told instead of the log, or as well. */
            if (handled) {
                EXPECT_LE(take_log().size(), 1U);
            } else {
                expect_one_line({});
            }
        });
    }
}
