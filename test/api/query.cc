/* The query and print calls give true answers. */
#include "data.h"

#include <sstream>

namespace
{

bool contains(const std::string &text, const std::string &part)
{
    return text.find(part) != std::string::npos;
}

std::string print_config(const ucp_config_t *config, unsigned flags)
{
    return printed([&](FILE *file) {
        ucp_config_print(config, file, "The title", static_cast<ucs_config_print_flags_t>(flags));
    });
}

} // namespace

API_TEST(Query, VersionIsTheApiLevel, once)
{
    unsigned parts[3] = {};
    ucp_get_version(&parts[0], &parts[1], &parts[2]);
    EXPECT_EQ(UCP_VERSION(UCP_API_MAJOR, UCP_API_MINOR), UCP_VERSION(parts[0], parts[1]));
    EXPECT_EQ(std::to_string(parts[0]) + "." + std::to_string(parts[1]) + "." +
                  std::to_string(parts[2]),
              ucp_get_version_string());

    ucp_lib_attr_t attr = {UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL, UCS_THREAD_MODE_SINGLE};
    require_ok(ucp_lib_query(&attr));
    EXPECT_EQ(UCS_THREAD_MODE_MULTI, attr.max_thread_level);
}

API_TEST(Query, ProgramBuiltForAnOlderApiStarts, once)
{
    ucp_params_t params = {};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = UCP_FEATURE_TAG;
    ucp_config_t *config = make_config({});
    ucp_context_h context = nullptr;
    require_ok(ucp_init_version(1, 9, &params, config, &context));
    ucp_config_release(config);
    ucp_cleanup(context);
}

/* The numbers are those of UCS_MEMORY_TYPE_UNKNOWN in each release's headers. */
API_TEST(QueryPromises, UnknownMemoryTypeHasTheProgramsNumber, once)
{
    for (auto [minor, unknown] : {std::pair{13, 5}, {15, 5}, {16, 6}, {17, 9}, {20, 9}, {22, 10}}) {
        ucp_params_t params = {};
        params.field_mask = UCP_PARAM_FIELD_FEATURES;
        params.features = UCP_FEATURE_TAG;
        ucp_config_t *config = make_config({});
        ucp_context_h context = nullptr;
        ucp_worker_params_t worker_params = {};
        ucp_worker_h worker = nullptr;
        require_ok(ucp_init_version(1, minor, &params, config, &context));
        ucp_config_release(config);
        require_ok(ucp_worker_create(context, &worker_params, &worker));

        for (int type : {5, 6, 9, unknown}) {
            ucs_status_t expected = type == unknown ? UCS_OK : UCS_ERR_UNSUPPORTED;
            char byte = 0;
            ucp_mem_h memh = nullptr;
            ucp_mem_map_params_t map = {};
            ucp_request_param_t param = {};
            map.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                             UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
            map.address = &byte;
            map.length = 1;
            param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
            param.memory_type = map.memory_type = static_cast<ucs_memory_type_t>(type);

            EXPECT_EQ(expected, ucp_mem_map(context, &map, &memh)) << minor << ", " << type;
            void *request = ucp_tag_recv_nbx(worker, &byte, 1, 0, 0, &param);
            EXPECT_EQ(expected != UCS_OK, UCS_PTR_IS_ERR(request)) << minor << ", " << type;
            EXPECT_EQ(expected == UCS_OK ? 0u : 2u, take_log().size());
            if (expected == UCS_OK && UCS_PTR_IS_PTR(request)) {
                ucp_request_cancel(worker, request);
                ucp_request_free(request);
                require_ok(ucp_mem_unmap(context, memh));
            }
        }
        ucp_worker_destroy(worker);
        ucp_cleanup(context);
    }
}

API_TEST(Query, ConfigFollowsThePrefixAndModify, once)
{
    os::set_env("UCX_RNDV_SCHEME", "get_zcopy");
    os::set_env("MPI_UCX_RNDV_SCHEME", "put_zcopy");
    ucp_config_t *plain = nullptr;
    ucp_config_t *prefixed = nullptr;
    require_ok(ucp_config_read(nullptr, nullptr, &plain));
    require_ok(ucp_config_read("MPI", nullptr, &prefixed));
    os::set_env("UCX_RNDV_SCHEME", nullptr);
    os::set_env("MPI_UCX_RNDV_SCHEME", nullptr);
    require_ok(ucp_config_modify(plain, "MAX_RNDV_RAILS", "3"));

    std::string text = print_config(plain, UCS_CONFIG_PRINT_CONFIG);
    EXPECT_TRUE(contains(text, "UCX_RNDV_SCHEME=get_zcopy\n")) << text;
    EXPECT_TRUE(contains(text, "UCX_MAX_RNDV_RAILS=3\n")) << text;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        EXPECT_TRUE(line.rfind("UCX_", 0) == 0 && contains(line, "=")) << line;
    }
    text = print_config(prefixed, UCS_CONFIG_PRINT_CONFIG | UCS_CONFIG_PRINT_HEADER);
    EXPECT_TRUE(contains(text, "RNDV_SCHEME=put_zcopy\n") && contains(text, "The title")) << text;
    ucp_config_release(plain);
    ucp_config_release(prefixed);
}

API_TEST(Query, ContextAndWorkerReportWhatTheyWereGiven, one_process)
{
    for (auto mode : {UCS_THREAD_MODE_SINGLE, UCS_THREAD_MODE_SERIALIZED, UCS_THREAD_MODE_MULTI}) {
        Options options;
        options.thread_mode = mode;
        options.adjust_context = [](ucp_params_t &params) {
            params.field_mask |= UCP_PARAM_FIELD_NAME | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                 UCP_PARAM_FIELD_TAG_SENDER_MASK;
            params.name = "a name that is far too long to be kept whole";
            params.estimated_num_eps = 1000;
            params.tag_sender_mask = 0xfffff;
        };
        options.adjust_worker = [](ucp_worker_params_t &params) {
            params.field_mask |= UCP_WORKER_PARAM_FIELD_NAME | UCP_WORKER_PARAM_FIELD_FLAGS;
            params.name = "mule";
            params.flags = 0xdeadbeefdeadbee0; /* Open MPI leaves it uninitialised. */
        };
        run(options, [&](Side &s) {
            ucp_context_attr_t context = {};
            context.field_mask =
                UCP_ATTR_FIELD_NAME | UCP_ATTR_FIELD_MEMORY_TYPES | UCP_ATTR_FIELD_REQUEST_SIZE;
            require_ok(ucp_context_query(s.context, &context));
            EXPECT_STREQ("a name that is far too long to ", context.name);
            EXPECT_EQ(UCS_BIT(UCS_MEMORY_TYPE_HOST), context.memory_types);
            EXPECT_TRUE(context.request_size > 0 && context.request_size % 8 == 0);

            ucp_worker_attr_t worker = {};
            worker.field_mask = UCP_WORKER_ATTR_FIELD_NAME | UCP_WORKER_ATTR_FIELD_THREAD_MODE;
            worker.max_am_header = 12345;
            require_ok(ucp_worker_query(s.worker, &worker));
            EXPECT_STREQ("mule", worker.name);
            EXPECT_EQ(mode, worker.thread_mode);
            EXPECT_EQ(12345U, worker.max_am_header);

            ucp_address_t *address = nullptr;
            size_t length = 0;
            require_ok(ucp_worker_get_address(s.worker, &address, &length));
            EXPECT_EQ(address_of(s.worker).size(), length);
            ucp_worker_release_address(s.worker, address);
        });
    }
}

API_TEST(Query, EndpointReportsItsNameUserDataAndCost, one_process)
{
    run(
        {},
        [](Side &s) {
            ucp_ep_params_t params = {};
            params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_USER_DATA |
                                UCP_EP_PARAM_FIELD_NAME;
            params.address = reinterpret_cast<const ucp_address_t *>(s.peers[0].address.data());
            params.user_data = &s;
            params.name = "bridge";
            require_ok(ucp_ep_create(s.worker, &params, &s.peers[0].ep));
            s.send(8, 1);

            ucp_ep_attr_t attr = {};
            attr.field_mask = UCP_EP_ATTR_FIELD_NAME | UCP_EP_ATTR_FIELD_USER_DATA;
            require_ok(ucp_ep_query(s.ep(), &attr));
            EXPECT_EQ(&s, attr.user_data);
            EXPECT_STRNE("", attr.name);
            attr.field_mask = UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR;
            EXPECT_EQ(UCS_ERR_NOT_CONNECTED, ucp_ep_query(s.ep(), &attr));

            double last = 0;
            for (size_t size : {size_t(8), MiB, 100 * MiB}) {
                ucp_ep_evaluate_perf_param_t ask = {UCP_EP_PERF_PARAM_FIELD_MESSAGE_SIZE, size};
                ucp_ep_evaluate_perf_attr_t cost = {UCP_EP_PERF_ATTR_FIELD_ESTIMATED_TIME, 0};
                require_ok(ucp_ep_evaluate_perf(s.ep(), &ask, &cost));
                EXPECT_GT(cost.estimated_time, last);
                last = cost.estimated_time;
            }
            EXPECT_LT(last, 100.0);
        },
        [](Side &s) { s.recv(8, 1); });
}

API_TEST(QueryPromises, TransportInUseIsTheOneAskedForAndIsPrinted, anywhere)
{
    for (auto mode : {UCP_ERR_HANDLING_MODE_NONE, UCP_ERR_HANDLING_MODE_PEER}) {
        Options options;
        options.err_mode = mode;
        run(
            options,
            [](Side &s) {
                s.send(large_size(), 1);
                std::vector<std::string> names = transports_of(s.ep());
                require(!names.empty());
                std::string asked = variant().name.substr(0, variant().name.find('+'));
                EXPECT_EQ(0U, names[0].find(asked)) << names[0];

                /* Open MPI looks for a line that ends in the transport and the device. */
                std::string text = printed([&](FILE *f) { ucp_context_print_info(s.context, f); });
                EXPECT_TRUE(contains(text, "resource") && contains(text, " " + names[0] + "\n"))
                    << text;
                text = printed([&](FILE *f) { ucp_ep_print_info(s.ep(), f); });
                EXPECT_TRUE(contains(text, names[0])) << text;
                text = printed([&](FILE *f) { ucp_worker_print_info(s.worker, f); });
                EXPECT_TRUE(contains(text, std::to_string(address_of(s.worker).size()) + " bytes"))
                    << text;
            },
            [](Side &s) { s.recv(large_size(), 1); });
    }
}

API_TEST(QueryPromises, CountersFollowEachEndpointAndOutliveIt, apart)
{
    run(
        {},
        [](Side &s) {
            auto of_ep = [](ucp_ep_h ep) {
                return printed([&](FILE *f) { ucp_ep_print_info(ep, f); });
            };
            ucp_ep_h other = s.connect(s.peers[0].address);
            require_ok(s.flush(s.ep()));
            require_ok(s.flush(other));
            s.send(8, 1);
            s.send(16, 2);
            s.send(4, 3, other);
            s.send(MiB, 4, other);
            /* A message that had to wait for the transport counts as copied. */
            bool waited = !contains(of_ep(s.ep()), "waits 0") || !contains(of_ep(other), "waits 0");
            EXPECT_TRUE(contains(of_ep(s.ep()), "short 2 (24 bytes)") ||
                        (waited && !contains(of_ep(s.ep()), "bcopy 0")))
                << of_ep(s.ep());
            EXPECT_TRUE(contains(of_ep(other), "rendezvous 1 (1048576 bytes)")) << of_ep(other);
            require_ok(s.close(other));

            std::string text = printed([&](FILE *f) { ucp_worker_print_info(s.worker, f); });
            EXPECT_TRUE((waited || contains(text, "short 3 (28 bytes)")) &&
                        contains(text, "rendezvous 1 ("))
                << text;
        },
        [](Side &s) {
            s.recv(MiB, 4);
            std::string text = printed([&](FILE *f) { ucp_worker_print_info(s.worker, f); });
            EXPECT_TRUE(contains(text, "unexpected: 3 messages")) << text;
        });
}

API_TEST(QueryPromises, AllocatedRequestIsCompleteAndHasItsUserArea, once)
{
    Options options;
    options.adjust_context = [](ucp_params_t &params) {
        params.field_mask |= UCP_PARAM_FIELD_REQUEST_SIZE | UCP_PARAM_FIELD_REQUEST_INIT;
        params.request_size = 40;
        params.request_init = [](void *request) { fill_pattern(request, 40, 1); };
    };
    run(options, [](Side &s) {
        void *request = ucp_request_alloc(s.worker);
        require(request != nullptr);
        EXPECT_EQ(UCS_OK, ucp_request_check_status(request));
        EXPECT_TRUE(is_pattern(request, 40, 1));
        ucp_request_free(request);
    });
}

API_TEST(QueryPromises, PrefixMayAlsoFollowUcx, once)
{
    ucp_config_t *config = nullptr;
    os::set_env("UCX_MPI_RNDV_SCHEME", "put_zcopy");
    require_ok(ucp_config_read("MPI", nullptr, &config));
    os::set_env("UCX_MPI_RNDV_SCHEME", nullptr);
    EXPECT_TRUE(contains(print_config(config, UCS_CONFIG_PRINT_CONFIG), "RNDV_SCHEME=put_zcopy\n"));
    ucp_config_release(config);
}
