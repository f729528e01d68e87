// Connection managers and listeners, on the loopback address.
#include "fixture.h"

#include <cstring>
#include <deque>

namespace
{

// What the callbacks saw is kept in order, as text.
class ListenerPromises : public testing::TestWithParam<Resource>
{
  protected:
    void SetUp() override
    {
        uct_component_attr_t attr{};
        uct_cm_config_t *config = nullptr;

        attr.field_mask = UCT_COMPONENT_ATTR_FIELD_FLAGS;
        CHECK_OK(uct_component_query(GetParam().component, &attr));
        if ((attr.flags & UCT_COMPONENT_FLAG_CM) == 0 || GetParam().device != "lo") {
            GTEST_SKIP() << "it has no connection manager on the loopback address";
        }
        CHECK_OK(uct_cm_config_read(GetParam().component, nullptr, nullptr, &config));
        CHECK_OK(uct_cm_open(GetParam().component, worker.worker, config, &cm));
        uct_config_release(config);

        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        CHECK_OK(listen(&listener));

        uct_listener_attr_t bound{};
        bound.field_mask = UCT_LISTENER_ATTR_FIELD_SOCKADDR;
        CHECK_OK(uct_listener_query(listener, &bound));
        memcpy(&address, &bound.sockaddr, sizeof(address));
    }

    void TearDown() override
    {
        for (uct_ep_h ep : {client, server}) {
            if (ep != nullptr) {
                uct_ep_destroy(ep);
            }
        }
        if (listener != nullptr) {
            uct_listener_destroy(listener);
        }
        if (cm != nullptr) {
            uct_cm_close(cm);
        }
    }

    static ListenerPromises &self(void *arg)
    {
        return *static_cast<ListenerPromises *>(arg);
    }

    static std::string text(const uct_cm_remote_data_t *data)
    {
        return {static_cast<const char *>(data->conn_priv_data), data->conn_priv_data_length};
    }

    ucs_status_t listen(uct_listener_h *result)
    {
        uct_listener_params_t params{};

        params.field_mask =
            UCT_LISTENER_PARAM_FIELD_CONN_REQUEST_CB | UCT_LISTENER_PARAM_FIELD_USER_DATA;
        params.user_data = this;
        params.conn_request_cb = [](uct_listener_h, void *arg,
                                    const uct_cm_listener_conn_request_args_t *args) {
            self(arg).request = args->conn_request;
            self(arg).log.push_back("request " + text(args->remote_data));
        };
        return uct_listener_create(cm, reinterpret_cast<sockaddr *>(&address), sizeof(address),
                                   &params, result);
    }

    uct_ep_params_t common_params()
    {
        uct_ep_params_t params{};

        params.field_mask = UCT_EP_PARAM_FIELD_CM | UCT_EP_PARAM_FIELD_USER_DATA |
                            UCT_EP_PARAM_FIELD_SOCKADDR_CB_FLAGS |
                            UCT_EP_PARAM_FIELD_SOCKADDR_DISCONNECT_CB;
        params.cm = cm;
        params.user_data = this;
        params.sockaddr_cb_flags = UCT_CB_FLAG_ASYNC;
        params.disconnect_cb = [](uct_ep_h ep, void *arg) {
            self(arg).log.emplace_back(ep == self(arg).client ? "client left" : "server left");
        };
        return params;
    }

    void dial()
    {
        ucs_sock_addr_t target = {reinterpret_cast<sockaddr *>(&address), sizeof(address)};
        uct_ep_params_t params = common_params();

        params.field_mask |= UCT_EP_PARAM_FIELD_SOCKADDR | UCT_EP_PARAM_FIELD_CM_RESOLVE_CB |
                             UCT_EP_PARAM_FIELD_SOCKADDR_CONNECT_CB_CLIENT;
        params.sockaddr = &target;
        params.cm_resolve_cb = [](void *arg, const uct_cm_ep_resolve_args_t *) {
            uct_ep_connect_params_t hello = {UCT_EP_CONNECT_PARAM_FIELD_PRIVATE_DATA |
                                                 UCT_EP_CONNECT_PARAM_FIELD_PRIVATE_DATA_LENGTH,
                                             "ping", 4};
            return uct_ep_connect(self(arg).client, &hello);
        };
        params.sockaddr_cb_client = [](uct_ep_h, void *arg,
                                       const uct_cm_ep_client_connect_args_t *args) {
            self(arg).log.push_back(args->status == UCS_OK ? "answer " + text(args->remote_data)
                                                           : ucs_status_string(args->status));
        };
        CHECK_OK(uct_ep_create(&params, &client));
    }

    void establish()
    {
        dial();
        expect("request ping");

        uct_ep_params_t params = common_params();
        params.field_mask |= UCT_EP_PARAM_FIELD_CONN_REQUEST | UCT_EP_PARAM_FIELD_PRIV_DATA |
                             UCT_EP_PARAM_FIELD_PRIV_DATA_LENGTH |
                             UCT_EP_PARAM_FIELD_SOCKADDR_NOTIFY_CB_SERVER;
        params.conn_request = request;
        params.private_data = "pong";
        params.private_data_length = 4;
        params.sockaddr_cb_server = [](uct_ep_h, void *arg,
                                       const uct_cm_ep_server_conn_notify_args_t *args) {
            self(arg).log.emplace_back(args->status == UCS_OK ? "notified" : "abandoned");
        };
        CHECK_OK(uct_ep_create(&params, &server));
        expect("answer pong");
    }

    void expect(const std::string &event)
    {
        wait_until([&] { return !log.empty(); });
        EXPECT_EQ(log.front(), event);
        log.pop_front();
    }

    Worker worker;
    uct_cm_h cm = nullptr;
    uct_listener_h listener = nullptr;
    sockaddr_in address{};
    uct_conn_request_h request = nullptr;
    uct_ep_h client = nullptr, server = nullptr;
    std::deque<std::string> log;
};

TEST_P(ListenerPromises, BothSidesSwapDataAndThenDisconnect)
{
    establish();
    CHECK_OK(uct_cm_client_ep_conn_notify(client));
    expect("notified");
    EXPECT_EQ(uct_ep_am_short(client, 0, 0, nullptr, 0), UCS_ERR_UNSUPPORTED);

    CHECK_OK(uct_ep_disconnect(client, 0));
    EXPECT_EQ(uct_ep_disconnect(client, 0), UCS_INPROGRESS);
    expect("server left");
    CHECK_OK(uct_ep_disconnect(server, 0));
    expect("client left");
    EXPECT_EQ(uct_ep_disconnect(client, 0), UCS_ERR_NOT_CONNECTED);
}

TEST_P(ListenerPromises, TheServerHearsOfAClientThatLeavesEarly)
{
    establish();
    uct_ep_destroy(client);
    client = nullptr;
    expect("abandoned");
}

TEST_P(ListenerPromises, ARejectedClientIsTold)
{
    dial();
    expect("request ping");
    EXPECT_EQ(uct_ep_disconnect(client, 0), UCS_ERR_BUSY);
    CHECK_OK(uct_listener_reject(listener, request));
    expect(ucs_status_string(UCS_ERR_REJECTED));
}

TEST_P(ListenerPromises, AnAddressIsBusyOnlyWhileItHasAListener)
{
    uct_listener_h second = nullptr;

    EXPECT_EQ(listen(&second), UCS_ERR_BUSY);
    uct_listener_destroy(listener);
    listener = nullptr;
    dial();
    expect(ucs_status_string(UCS_ERR_NOT_CONNECTED));
}

ON_EVERY_TRANSPORT(ListenerPromises);

} // namespace
