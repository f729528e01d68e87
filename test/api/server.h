/* A listener for tests, its clients, and the socket addresses that it takes. */
#ifndef TEST_API_SERVER_H
#define TEST_API_SERVER_H

#include "fixture.h"

#include <ucs/sys/sock.h>

/* An IPv4 or IPv6 socket address. */
struct Address {
    explicit Address(const sockaddr_storage &from) : storage(from)
    {
    }
    explicit Address(uint16_t port,
                     const std::string &ip = env_or("WEFT_TEST_ADDRESS", "127.0.0.1"))
    {
        storage.ss_family = ip.find(':') == std::string::npos ? AF_INET : AF_INET6;
        v4()->sin_port = htons(port); /* Both families keep it in the same place. */
        require(inet_pton(storage.ss_family, ip.c_str(), host()) == 1);
    }
    uint16_t port()
    {
        return ntohs(v4()->sin_port);
    }
    std::string text()
    {
        char ip[INET6_ADDRSTRLEN] = "";
        inet_ntop(storage.ss_family, host(), ip, sizeof(ip));
        return std::string(ip) + ":" + std::to_string(port());
    }
    ucs_sock_addr_t param()
    {
        size_t length = storage.ss_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
        return {reinterpret_cast<sockaddr *>(&storage), static_cast<socklen_t>(length)};
    }

  private:
    sockaddr_in *v4()
    {
        return reinterpret_cast<sockaddr_in *>(&storage);
    }
    void *host()
    {
        void *v6 = &reinterpret_cast<sockaddr_in6 *>(&storage)->sin6_addr;
        return storage.ss_family == AF_INET ? &v4()->sin_addr : v6;
    }
    sockaddr_storage storage = {};
};

inline ucp_ep_h dial(Side &s, Address address, Failure *failure, Address *local = nullptr)
{
    ucp_ep_params_t params = s.ep_params(failure);
    params.field_mask |= UCP_EP_PARAM_FIELD_SOCK_ADDR;
    params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER | UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID;
    params.sockaddr = address.param();
    if (local != nullptr) {
        params.field_mask |= UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR;
        params.local_sockaddr = local->param();
    }
    ucp_ep_h ep = nullptr;
    require_ok(ucp_ep_create(s.worker, &params, &ep));
    return ep;
}

inline uint16_t hear_port(Side &s)
{
    return static_cast<uint16_t>(s.hear_numbers()[0]);
}

constexpr uint64_t client_id = 0xfedcba9876543210;

inline Options server_options()
{
    Options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM;
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    /* These have connection managers of their own, which tcp would take the place of. */
    bool is_rdma = variant().tls == "rc" || variant().tls == "nd";
    options.settings = {"TLS=" + variant().tls + (is_rdma ? "" : ",tcp")};
    options.adjust_worker = [](ucp_worker_params_t &params) {
        params.field_mask |= UCP_WORKER_PARAM_FIELD_CLIENT_ID;
        params.client_id = client_id;
    };
    return options;
}

class Server
{
  public:
    explicit Server(Side &s, Address address = Address(0)) : s(s)
    {
        require_ok(create(s, address, &listener, &requests));
    }
    ~Server()
    {
        if (s.worker != nullptr && std::uncaught_exceptions() == 0) {
            ucp_listener_destroy(listener);
        }
    }
    static ucs_status_t create(Side &s, Address address, ucp_listener_h *listener_p,
                               std::deque<ucp_conn_request_h> *queue)
    {
        ucp_listener_params_t params = {};
        params.field_mask =
            UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
        params.sockaddr = address.param();
        params.conn_handler.arg = queue;
        params.conn_handler.cb = [](ucp_conn_request_h request, void *arg) {
            static_cast<std::deque<ucp_conn_request_h> *>(arg)->push_back(request);
        };
        return ucp_listener_create(s.worker, &params, listener_p);
    }
    static uint16_t port_of(ucp_listener_h listener)
    {
        ucp_listener_attr_t attr = {};
        attr.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR;
        require_ok(ucp_listener_query(listener, &attr));
        return Address(attr.sockaddr).port();
    }
    void announce()
    {
        for (unsigned i = 0; i < s.peers.size(); ++i) {
            s.tell_numbers({port_of(listener)}, i);
        }
    }
    ucp_conn_request_h next(Where where = {})
    {
        s.wait([&] { return !requests.empty(); }, where);
        ucp_conn_request_h request = requests.front();
        requests.pop_front();
        return request;
    }
    ucp_ep_h accept(ucp_conn_request_h request, Failure *failure, ucp_worker_h by = nullptr)
    {
        ucp_ep_params_t params = s.ep_params(failure);
        params.field_mask |= UCP_EP_PARAM_FIELD_CONN_REQUEST;
        params.conn_request = request;
        ucp_ep_h ep = nullptr;
        require_ok(ucp_ep_create(by != nullptr ? by : s.worker, &params, &ep));
        return ep;
    }
    /* Announces the port, and makes the one client's endpoint the side's own. */
    void accept_peer()
    {
        announce();
        s.peers[0].failure = {};
        s.peers[0].ep = accept(next(), &s.peers[0].failure);
    }

    ucp_listener_h listener = nullptr;

  private:
    Side &s;
    std::deque<ucp_conn_request_h> requests;
};

#endif
