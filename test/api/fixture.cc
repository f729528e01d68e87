/* The UCP calls that most tests make: set-up, endpoints, requests and tagged messages. */
#include "data.h"
#include "harness.h"

void require(bool condition, Where where)
{
    if (!condition) {
        fail("a required condition is false", where);
    }
}

void require(const testing::AssertionResult &result, Where where)
{
    if (!result) {
        fail(result.message(), where);
    }
}

void require_ok(ucs_status_t status, Where where)
{
    if (status != UCS_OK) {
        fail(std::string("the call failed: ") + ucs_status_string(status), where);
    }
}

uint64_t Random::next()
{
    uint64_t value = state += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

size_t Random::below(size_t limit)
{
    return next() % limit;
}

size_t Random::size(size_t limit)
{
    size_t bits = 64 - __builtin_clzll(limit | 1);
    return below((limit >> below(bits)) + 1);
}

ucp_config_t *make_config(const Options &options, unsigned rank)
{
    std::string devices = env_or("WEFT_TEST_NET_DEVICES", "lo");
    if (rank != 0) {
        devices = env_or("WEFT_TEST_PEER_NET_DEVICES", devices.c_str());
    }
    /* nd's devices have names of their own, so a test that adds tcp needs one for that too. */
    for (const std::string &setting : options.settings) {
        devices += setting == "TLS=nd,tcp" ? ",lo" : "";
    }
    std::vector<std::string> settings = {"TLS=" + variant().tls, "NET_DEVICES=" + devices};
    settings.insert(settings.end(), options.settings.begin(), options.settings.end());

    ucp_config_t *config = nullptr;
    require_ok(ucp_config_read(nullptr, nullptr, &config));
    for (const std::string &setting : settings) {
        size_t equals = setting.find('=');
        EXPECT_EQ(UCS_OK, ucp_config_modify(config, setting.substr(0, equals).c_str(),
                                            setting.substr(equals + 1).c_str()))
            << setting;
    }
    return config;
}

ucs_status_t make_context(const Options &options, unsigned rank, ucp_context_h *context_p)
{
    ucp_params_t params = {};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = options.features | (options.sleepy ? uint64_t(UCP_FEATURE_WAKEUP) : 0);
    if (options.adjust_context) {
        options.adjust_context(params);
    }
    ucp_config_t *config = make_config(options, rank);
    ucs_status_t status = ucp_init(&params, config, context_p);
    ucp_config_release(config);
    return status;
}

ucs_status_t make_worker(const Options &options, ucp_context_h context, ucp_worker_h *worker_p)
{
    ucp_worker_params_t params = {};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = options.thread_mode;
    if (options.adjust_worker) {
        options.adjust_worker(params);
    }
    return ucp_worker_create(context, &params, worker_p);
}

std::string address_of(ucp_worker_h worker, uint32_t flags)
{
    ucp_worker_attr_t attr = {};
    attr.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS;
    attr.address_flags = flags;
    require_ok(ucp_worker_query(worker, &attr));
    std::string address(reinterpret_cast<char *>(attr.address), attr.address_length);
    ucp_worker_release_address(worker, attr.address);
    return address;
}

std::vector<std::string> transports_of(ucp_ep_h ep)
{
    ucp_transport_entry_t entries[16] = {};
    ucp_ep_attr_t attr = {};
    attr.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS;
    attr.transports = {entries, std::size(entries), sizeof(entries[0])};
    require_ok(ucp_ep_query(ep, &attr));
    std::vector<std::string> names(attr.transports.num_entries);
    for (size_t i = 0; i < names.size(); ++i) {
        names[i] = std::string(entries[i].transport_name) + "/" + entries[i].device_name;
    }
    return names;
}

std::string printed(const std::function<void(FILE *)> &print)
{
    FILE *file = os::scratch_file();
    if (file == nullptr) {
        fail("cannot make a temporary file");
    }
    print(file);
    std::string text(ftell(file), '\0');
    fseek(file, 0, SEEK_SET);
    text.resize(fread(text.data(), 1, text.size(), file));
    fclose(file);
    return text;
}

ucp_request_param_t flagged(ucp_request_param_t param, unsigned flags)
{
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = flags;
    return param;
}

static void op_ended(void *request, ucs_status_t status, void *user_data)
{
    Op &op = *static_cast<Op *>(user_data);
    EXPECT_EQ(1U, ++op.callbacks);
    EXPECT_NE(UCS_INPROGRESS, status);
    op.status = status;
    op.request = nullptr;
    ucp_request_free(request);
}

ucp_request_param_t Op::send_param()
{
    ucp_request_param_t param = {};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.cb.send = op_ended;
    param.user_data = this;
    return param;
}

ucp_request_param_t Op::tag_param()
{
    ucp_request_param_t param = send_param();
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_RECV_INFO;
    param.recv_info.tag_info = &info;
    param.cb.recv = [](void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                       void *user_data) {
        if (status != UCS_ERR_CANCELED) {
            static_cast<Op *>(user_data)->info = *info;
        }
        op_ended(request, status, user_data);
    };
    return param;
}

ucp_request_param_t Op::length_param()
{
    ucp_request_param_t param = send_param();
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_RECV_INFO;
    param.recv_info.length = &info.length;
    param.cb.recv_stream = [](void *request, ucs_status_t status, size_t length, void *user_data) {
        static_cast<Op *>(user_data)->info.length = length;
        op_ended(request, status, user_data);
    };
    return param;
}

Op &Op::started(ucs_status_ptr_t result)
{
    if (!UCS_PTR_IS_PTR(result)) {
        EXPECT_EQ(0U, callbacks) << "a call that returned no request made a callback";
        status = UCS_PTR_STATUS(result);
    } else if (!done()) {
        request = result;
    }
    return *this;
}

ucp_ep_params_t Side::ep_params(Failure *failure) const
{
    ucp_ep_params_t params = {};
    params.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_FLAGS;
    params.err_mode = options.err_mode;
    params.flags = options.ep_flags;
    if (failure != nullptr) {
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLER;
        params.err_handler.arg = failure;
        params.err_handler.cb = [](void *arg, ucp_ep_h, ucs_status_t status) {
            Failure &seen = *static_cast<Failure *>(arg);
            EXPECT_EQ(1U, ++seen.calls);
            EXPECT_TRUE(UCS_STATUS_IS_ERR(status));
            seen.status = status;
        };
    }
    return params;
}

ucp_ep_h Side::connect(const std::string &address, Failure *failure, Where where)
{
    ucp_ep_params_t params = ep_params(failure);
    params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = reinterpret_cast<const ucp_address_t *>(address.data());
    ucp_ep_h made = nullptr;
    require_ok(ucp_ep_create(worker, &params, &made), where);
    return made;
}

ucp_ep_h Side::ep(unsigned peer)
{
    Peer &to = peers[peer];
    if (to.ep == nullptr) {
        bool handled = options.err_mode == UCP_ERR_HANDLING_MODE_PEER;
        to.ep = connect(to.address, handled ? &to.failure : nullptr);
    }
    return to.ep;
}

Op &Side::start_close(ucp_ep_h ep, unsigned flags)
{
    for (Peer &peer : peers) {
        peer.ep = peer.ep == ep ? nullptr : peer.ep;
    }
    Op &closing = op();
    ucp_request_param_t param = flagged(closing.send_param(), flags);
    return closing.started(ucp_ep_close_nbx(ep, &param));
}

ucs_status_t Side::close(ucp_ep_h ep, unsigned flags, Where where)
{
    return wait(start_close(ep, flags), where);
}

ucs_status_t Side::flush(ucp_ep_h ep, Where where)
{
    ucp_request_param_t param = {};
    return wait(ucp_ep_flush_nbx(ep, &param), where);
}

void Side::shut_down()
{
    for (Peer &peer : peers) {
        peer.ep = nullptr;
    }
    if (worker != nullptr) {
        ucp_worker_destroy(worker);
    }
    if (context != nullptr) {
        ucp_cleanup(context);
    }
    worker = nullptr;
    context = nullptr;
}

void Side::wait(const Condition &condition, Where where)
{
    wait_until(condition, true, where);
}

void Side::idle(const Condition &condition, Where where)
{
    wait_until(condition, false, where);
}

ucs_status_t Side::wait(Op &op, Where where)
{
    if (!op.done()) {
        wait([&] { return op.done(); }, where);
    }
    op.awaited = true;
    return op.status;
}

ucs_status_t Side::wait(ucs_status_ptr_t result, Where where)
{
    if (!UCS_PTR_IS_PTR(result)) {
        return UCS_PTR_STATUS(result);
    }
    wait([&] { return ucp_request_check_status(result) != UCS_INPROGRESS; }, where);
    ucs_status_t status = ucp_request_check_status(result);
    ucp_request_free(result);
    return status;
}

void Side::wait_all(Where where)
{
    for (; !ops.empty(); ops.pop_front()) {
        require_ok(ops.front().awaited ? UCS_OK : wait(ops.front(), where), where);
    }
}

void Side::settle(double seconds)
{
    double end = os::now() + seconds;
    unsigned rounds = 0;
    wait([&] { return ++rounds > 20 && os::now() > end; });
}

void Side::let_service_start() const
{
    for (unsigned i = 0; i < 100000; ++i) {
        ucp_worker_progress(worker);
    }
}

Op &Side::op()
{
    return ops.emplace_back();
}

Op &Side::post_send(const Data &data, ucp_tag_t tag, ucp_ep_h to)
{
    Op &sending = op();
    ucp_request_param_t param = data.typed(sending.send_param());
    return sending.started(
        ucp_tag_send_nbx(to == nullptr ? ep() : to, data.buffer(), data.count(), tag, &param));
}

Op &Side::post_sync(const Data &data, ucp_tag_t tag, ucp_ep_h to)
{
    Op &sending = op();
    ucp_request_param_t param = data.typed(sending.send_param());
    return sending.started(
        ucp_tag_send_sync_nbx(to == nullptr ? ep() : to, data.buffer(), data.count(), tag, &param));
}

Op &Side::post_recv(Data &data, ucp_tag_t tag, ucp_tag_t mask)
{
    Op &receiving = op();
    ucp_request_param_t param = data.typed(receiving.tag_param());
    return receiving.started(
        ucp_tag_recv_nbx(worker, data.buffer(), data.count(), tag, mask, &param));
}

size_t Side::await_message(ucp_tag_t tag, Where where)
{
    ucp_tag_recv_info_t info = {};
    wait([&] { return ucp_tag_probe_nb(worker, tag, full_mask, 0, &info) != nullptr; }, where);
    return info.length;
}

void Side::send(size_t length, ucp_tag_t tag, ucp_ep_h to, Where where)
{
    Data data(length, tag);
    require_ok(wait(post_send(data, tag, to), where), where);
}

void Side::recv(size_t length, ucp_tag_t tag, Where where)
{
    Data data(length);
    Op &receiving = post_recv(data, tag);
    require_ok(wait(receiving, where), where);
    data.expect(receiving, length, tag, where);
}

void Side::exchange(size_t length, ucp_ep_h to, Where where)
{
    ucp_tag_t mine = rank == 0 ? 0 : 1;
    Data data(length, mine);
    Op &sending = post_sync(data, mine, to);
    recv(length, 1 - mine, where);
    require_ok(wait(sending, where), where);
}

ucp_tag_message_h Side::take_message(ucp_tag_t tag, Where where)
{
    ucp_tag_recv_info_t info = {};
    ucp_tag_message_h message = nullptr;
    wait([&] { return (message = ucp_tag_probe_nb(worker, tag, full_mask, 1, &info)); }, where);
    EXPECT_EQ(tag, info.sender_tag);
    return message;
}

Op &Side::post_message_recv(Data &data, ucp_tag_message_h message)
{
    Op &receiving = op();
    ucp_request_param_t param = data.typed(receiving.tag_param());
    return receiving.started(
        ucp_tag_msg_recv_nbx(worker, data.buffer(), data.count(), message, &param));
}
