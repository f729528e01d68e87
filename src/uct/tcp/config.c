/* The tcp transport's settings: their table, their checks, and the figures that follow. */
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>
#include <uct/tcp/tcp.h>

#include <stdio.h>

enum {
    FIRST_USER_PORT = 1024,
    LINGER_DEFAULT_S = 10,
    PROBE_MAX_S = 7200,
    /* For the parts of a keepalive that are auto, when UCX_KEEPALIVE_INTERVAL says never. */
    PROBE_DEFAULT_S = 5,
    PROBE_COUNT_DEFAULT = 2,
    PROBE_COUNT_MAX = 120,
    SYN_COUNT_MAX = 255,
    SYN_PAUSE_MAX_S = 120
};

#define TIME_AUTO (-1.0)
/* A year stands for "inf", so that adding it to the clock cannot overflow. */
#define FOREVER_S (365 * 86400.0)

static int read_time_or_auto(const char *text, void *dest, const void *arg)
{
    if (ucs_same_word(text, "auto")) {
        *(double *)dest = TIME_AUTO;
        return 1;
    }
    return ucs_config_sscanf_time(text, dest, arg);
}

static int write_time_or_auto(char *text, size_t max, const void *source, const void *arg)
{
    return *(const double *)source < 0 ? snprintf(text, max, "auto") >= 0
                                       : ucs_config_sprintf_time(text, max, source, arg);
}

/* clang-format off */
#define TYPE_TIME_OR_AUTO                                                                          \
    {read_time_or_auto, write_time_or_auto, ucs_config_clone_double, ucs_config_release_nop,       \
     ucs_config_help_generic, ucs_config_doc_nop, "a time like 20s (ns, us, ms, s, m), inf or auto"}
/* clang-format on */

static const char *const family_names[] = {"all", "inet", "inet6", NULL};
static const int family_values[] = {AF_UNSPEC, AF_INET, AF_INET6};
static UCS_CONFIG_DEFINE_ARRAY(family, sizeof(unsigned), UCS_CONFIG_TYPE_ENUM(family_names))

#define SETTING(member) offsetof(uct_tcp_config_t, member)

    static ucs_config_field_t uct_tcp_config_table[] = {
        {"PORT_RANGE", "0",
         "The ports that workers may listen on, such as 50000-50099. A worker takes one on each "
         "address. With 0 or 0-65535 the system chooses.",
         SETTING(ports), UCS_CONFIG_TYPE_RANGE_SPEC},
        {"AF_PRIO", "all",
         "The kinds of address that workers listen on. An interface uses the first in the list "
         "that "
         "it has.",
         SETTING(families), UCS_CONFIG_TYPE_ARRAY(family)},
        {"SNDBUF", "auto",
         "The size of each socket's send buffer. With auto the system adjusts it.",
         SETTING(send_buffer), UCS_CONFIG_TYPE_MEMUNITS},
        {"RCVBUF", "auto",
         "The size of each socket's receive buffer. With auto the system adjusts it.",
         SETTING(receive_buffer), UCS_CONFIG_TYPE_MEMUNITS},
        {"CONNECT_TIMEOUT", "30s",
         "How long a peer's host may take to answer a connection, and a caller to finish its "
         "handshake.",
         SETTING(connect_timeout), UCS_CONFIG_TYPE_TIME},
        {"SYN_CNT", "auto",
         "Unless auto, a peer's host may take as long to answer as this many repeats of a SYN "
         "would: "
         "3 s for 1, 7 s for 2, and so on.",
         SETTING(syn_count), UCS_CONFIG_TYPE_ULUNITS},
        {"MAX_CONN_RETRIES", "16",
         "How many handshakes a peer may hang up on before it is given up.", SETTING(max_hang_ups),
         UCS_CONFIG_TYPE_UINT},
        {"MAX_HANDSHAKES", "256",
         "How many callers a worker keeps in their handshake at once. More wait in the backlog.",
         SETTING(max_handshakes), UCS_CONFIG_TYPE_UINT},
        {"LISTENER_BACKLOG", "auto",
         "How many callers may wait for a listener to accept them. auto is the system's limit.",
         SETTING(backlog), UCS_CONFIG_TYPE_ULUNITS},
        {"KEEPIDLE", "auto",
         "How long another host may be quiet before it is probed. auto is a quarter of "
         "UCX_KEEPALIVE_INTERVAL. inf, here or in the next two, turns probes off.",
         SETTING(keep_idle), TYPE_TIME_OR_AUTO},
        {"KEEPINTVL", "auto",
         "The time between probes. auto is a quarter of UCX_KEEPALIVE_INTERVAL.",
         SETTING(keep_interval), TYPE_TIME_OR_AUTO},
        {"KEEPCNT", "auto", "How many probes may go unanswered. auto is 2.", SETTING(keep_count),
         UCS_CONFIG_TYPE_ULUNITS},
        {"USER_TIMEOUT", "auto",
         "Unless auto, how long data may go unacknowledged before the system ends the connection. "
         "That "
         "also ends one whose peer does not read for so long.",
         SETTING(user_timeout), TYPE_TIME_OR_AUTO},
        {"LINGER", "auto",
         "How long destroying a worker, or exiting, waits for a peer that takes no more of what "
         "was sent. With auto, destroying waits 10s, and exiting for as long as the peer lives.",
         SETTING(linger), TYPE_TIME_OR_AUTO},
        {0}};

ucs_config_global_list_entry_t uct_tcp_config_entry = {.name = "TCP transport",
                                                       .prefix = "TCP_",
                                                       .table = uct_tcp_config_table,
                                                       .size = sizeof(uct_tcp_config_t)};

unsigned uct_tcp_family_rank(const uct_tcp_config_t *config, int family)
{
    for (unsigned i = 0; i < config->families.count; i++) {
        int wanted = family_values[config->families.items[i]];

        if (wanted == AF_UNSPEC || wanted == family) {
            return i;
        }
    }
    return UINT_MAX;
}

static bool check(const uct_tcp_config_t *config)
{
    if (config->ports.last > UINT16_MAX) {
        ucs_error("UCX_TCP_PORT_RANGE=%u-%u is not allowed: give a range in 0-65535",
                  config->ports.first, config->ports.last);
    } else if (config->max_handshakes == 0) {
        ucs_error("UCX_TCP_MAX_HANDSHAKES=0 is not allowed: give 1 or more");
    } else if (!(config->connect_timeout > 0)) {
        ucs_error("UCX_TCP_CONNECT_TIMEOUT=%gs is not allowed: give a time above zero",
                  config->connect_timeout);
    } else if (config->syn_count > SYN_COUNT_MAX && config->syn_count < UCS_ULUNITS_AUTO) {
        ucs_error("UCX_TCP_SYN_CNT=%zu is not allowed: give at most 255", config->syn_count);
    } else {
        return true;
    }
    return false;
}

/* A range from 0 allows any port up to its last. Those that need a privilege are passed over. */
static ucs_range_spec_t usable_ports(ucs_range_spec_t ports)
{
    if (ports.first == 0 && ports.last == UINT16_MAX) {
        ports.last = 0;
    } else if (ports.first == 0 && ports.last != 0) {
        ports.first = ports.last < FIRST_USER_PORT ? 1 : FIRST_USER_PORT;
    }
    return ports;
}

static size_t buffer_size(size_t setting)
{
    return setting == UCS_MEMUNITS_AUTO ? 0 : setting;
}

static uint64_t to_ns(double seconds)
{
    return (uint64_t)(ucs_min(seconds, FOREVER_S) * 1e9);
}

/* The pause after each SYN doubles, from one second. */
static double connect_seconds(const uct_tcp_config_t *config)
{
    double total = 0;

    if (config->syn_count >= UCS_ULUNITS_AUTO) {
        return config->syn_count == UCS_ULUNITS_AUTO ? config->connect_timeout : FOREVER_S;
    }
    for (size_t i = 0; i <= config->syn_count; i++) {
        total += ucs_min(total + 1, (double)SYN_PAUSE_MAX_S);
    }
    return total;
}

ucs_status_t uct_tcp_config_apply(const uct_tcp_config_t *config, uct_tcp_md_t *md)
{
    /* The system counts milliseconds in an int, which is enough for 24 days. */
    double user_ms = config->user_timeout * 1e3;
    double linger = config->linger < 0 ? LINGER_DEFAULT_S : config->linger;

    *md = (uct_tcp_md_t){.config = config,
                         .ports = usable_ports(config->ports),
                         .send_buffer = buffer_size(config->send_buffer),
                         .receive_buffer = buffer_size(config->receive_buffer),
                         .connect_ns = to_ns(connect_seconds(config)),
                         .timeout_ns = to_ns(config->connect_timeout),
                         .linger_ns = to_ns(linger),
                         .exit_ns = to_ns(config->linger < 0 ? FOREVER_S : linger),
                         .user_timeout_ms =
                             user_ms > 0 && user_ms < INT_MAX ? (unsigned)ucs_max(user_ms, 1.0) : 0,
                         .backlog = (int)ucs_min(config->backlog, (size_t)INT_MAX)};
    return check(config) ? UCS_OK : UCS_ERR_INVALID_PARAM;
}

/* The system counts in whole seconds. */
static unsigned probe_seconds(double setting, double automatic)
{
    double seconds = ucs_min(setting < 0 ? automatic : setting, (double)PROBE_MAX_S);

    return ucs_max((unsigned)seconds, 1u);
}

/* Left to itself, this notices a silence of three quarters of `keepalive_ns` within the fourth. */
ucs_keepalive_t uct_tcp_keepalive(const uct_tcp_config_t *config, uint64_t keepalive_ns)
{
    double quarter = keepalive_ns == 0 ? PROBE_DEFAULT_S : (double)keepalive_ns / 4e9;
    bool has_count = config->keep_count != UCS_ULUNITS_AUTO;
    bool is_asked = has_count || config->keep_idle >= 0 || config->keep_interval >= 0;
    size_t count = has_count ? config->keep_count : PROBE_COUNT_DEFAULT;

    if ((keepalive_ns == 0 && !is_asked) || count == UCS_ULUNITS_INF ||
        config->keep_idle >= FOREVER_S || config->keep_interval >= FOREVER_S) {
        return (ucs_keepalive_t){0};
    }
    count = ucs_min(count, (size_t)PROBE_COUNT_MAX);
    return (ucs_keepalive_t){.idle_s = probe_seconds(config->keep_idle, quarter),
                             .interval_s = probe_seconds(config->keep_interval, quarter),
                             .count = ucs_max((unsigned)count, 1u)};
}
