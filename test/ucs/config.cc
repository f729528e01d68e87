/* The types of settings, their precedence, and the choice of transports, on made-up transports. */
#include "log_capture.h"

#include <ucs/config/source.h>
#include <ucs/sys/string.h>

extern "C" {
#include <ucp/base/config.h>
#include <ucs/sys/text.h>
}

/* What a value prints as once it has been read, or "refused". */
static std::string reprint(const ucs_config_parser_t &type, const char *initial, const char *value)
{
    ucs_config_field_t fields[] = {{"X", initial, "", 0, type}, {}};
    alignas(8) char member[64] = {};
    char text[256] = "";
    LogCapture log;

    EXPECT_EQ(ucs_config_parser_set_default_values(member, fields), UCS_OK);
    ucs_status_t status = ucs_config_parser_set_value(member, fields, nullptr, "X", value);
    EXPECT_EQ(ucs_config_parser_get_value(member, fields, "X", text, sizeof(text)), UCS_OK);
    ucs_config_parser_release_opts(member, fields);
    if (status == UCS_OK) {
        return text;
    }
    EXPECT_EQ(status, UCS_ERR_INVALID_PARAM);
    EXPECT_STREQ(text, initial);
    EXPECT_TRUE(one_line_with(log.take(), std::string("ERROR X cannot be '") + value + "': use "));
    return "refused";
}

/* `cases` is "typed>printed|typed>printed|...". One with no '>' must be refused. */
static void check(const ucs_config_parser_t &type, const char *initial, const std::string &cases)
{
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = cases.find('|', start);
        std::string item = cases.substr(start, end - start);
        size_t arrow = item.find('>');

        EXPECT_EQ(reprint(type, initial, item.substr(0, arrow).c_str()),
                  arrow == std::string::npos ? "refused" : item.substr(arrow + 1))
            << item;
    }
}

TEST(Values, Sizes)
{
    check(UCS_CONFIG_TYPE_MEMUNITS, "1",
          "8192>8K|8k>8K| 12KB >12K|3M>3M|1.5 MiB>1536K|\"2g\">2G|8193b>8193|0>0|1e3>1000|INF>inf|"
          "-1>inf|auto>auto|9007199254740993>9007199254740993||k|-2|8x|8kk|8 k b|16384P|1e400|nan|"
          "99999999999999999999");
}

TEST(Values, Numbers)
{
    check(UCS_CONFIG_TYPE_INT, "1",
          "-2147483648>-2147483648|+7>7|10 ## why>10|x # 1|010>10|0x10>16|2147483648|1.5|7x|");
    check(UCS_CONFIG_TYPE_UINT, "1", "0>0|+2>2|+|inf>inf|Auto>1|4294967296|-2|0x");
    check(UCS_CONFIG_TYPE_ULUNITS, "1", "4096>4096|auto>auto|inf>inf|4k");
    check(UCS_CONFIG_TYPE_HEX, "auto", "0X7FFF>0x7fff|auto>auto|8001|0xg");
    check(UCS_CONFIG_TYPE_DOUBLE, "1", "-.25>-0.25|2e3>2000|1,5|.|1e");
    check(UCS_CONFIG_TYPE_RANGE_SPEC, "0", "80>80|5000 - 5100>5000-5100|9-8|1-|-1|1-2-3");
    check(UCS_CONFIG_TYPE_TIME, "1s", "1ms>1ms|20 US>20us|0.5>500ms|2m>120s|0>0s|inf>inf|-1s|1h|s");
}

TEST(Values, Words)
{
    static const char *const colours[] = {"red", "green", "blue", nullptr};

    check(UCS_CONFIG_TYPE_BOOL, "n", "YES>y|on>y|1>y|true>y|No>n|0>n|try|2|");
    check(UCS_CONFIG_TYPE_TERNARY_AUTO, "no", "y>yes|try>try|auto>auto|perhaps");
    check(UCS_CONFIG_TYPE_ON_OFF_AUTO, "off", "y>on|auto>auto|of");
    check(UCS_CONFIG_TYPE_ENUM(colours), "red", "Blue>blue|blu|");
    check(UCS_CONFIG_TYPE_BITMAP(colours), "red", "blue, red>red,blue|>|red,pink");
    check(UCS_CONFIG_TYPE_STRING, "", "' a b '>a b|it's>it's");
}

TEST(Values, Lists)
{
    std::string many;

    for (int i = 0; i <= UCS_CONFIG_ARRAY_MAX; i++) {
        many += ",";
        many += "a";
    }
    check(UCS_CONFIG_TYPE_ALLOW_LIST, "all",
          " rc , SM,>rc,SM|\"a\",\"b\">a,b|ALL>all|a,all>all|^ a,b>^a,b|^a,^b>^a,b|>|a,^b>a,^b|^all"
          "|all,^b|^a,all");
    ucs_config_allow_list_t list;
    EXPECT_FALSE(ucs_config_sscanf_allow_list(many.c_str(), &list, &ucs_config_array_string));
}

TEST(Values, Patterns)
{
    for (const char *pattern : {"*", "turin", "T*", "*r*n", "T?rin", "[s-u]urin**", "[!a]*[mn]"}) {
        EXPECT_TRUE(ucs_glob_match(pattern, "Turin")) << pattern;
    }
    for (const char *pattern :
         {"", "T", "*r", "Turin?", "[a-s]*", "[^t]*", "[T", "[", "[!", "[]"}) {
        EXPECT_FALSE(ucs_glob_match(pattern, "Turin")) << pattern;
    }
}

TEST(Values, DeviceRanges)
{
    auto selects = [](const char *typed, const char *device) {
        ucs_config_allow_list_t list;

        EXPECT_TRUE(ucs_config_sscanf_allow_list(typed, &list, &ucs_config_array_string));
        bool is_selected = uct_device_is_selected(device, &list);
        ucs_config_release_allow_list(&list, &ucs_config_array_string);
        return is_selected;
    };

    for (const char *typed : {"mlx5_[0-10]", "MLX5_[10-10]:1", "mlx5_10:[1-2]", "mlx5_[1-3]0",
                              "x,mlx[04-5]_10", "^mlx5_[0-9]"}) {
        EXPECT_TRUE(selects(typed, "mlx5_10:1")) << typed;
    }
    for (const char *typed : {"mlx5_[0-9]", "mlx5_[0-10]:2", "mlx5_[10-0]", "mlx5_[10]", "[0-9]",
                              "mlx5_10[0-1]", "mlx5_[0-10", "^mlx5_[8-11]"}) {
        EXPECT_FALSE(selects(typed, "mlx5_10:1")) << typed;
    }
    EXPECT_FALSE(selects("eth[0-9]", "eth01"));
}

struct inner_t {
    int depth;
    char *label;
};

struct outer_t {
    size_t size;
    inner_t inner;
};

static ucs_config_field_t inner_table[] = {
    {"DEPTH", "1", "", offsetof(inner_t, depth), UCS_CONFIG_TYPE_INT},
    {"LABEL", "plain", "", offsetof(inner_t, label), UCS_CONFIG_TYPE_STRING},
    {}};
static ucs_config_field_t outer_table[] = {
    {"SEG_SIZE", "1k", "", offsetof(outer_t, size), UCS_CONFIG_TYPE_MEMUNITS},
    {"IN_", "DEPTH=2", "", offsetof(outer_t, inner), UCS_CONFIG_TYPE_TABLE(inner_table)},
    {}};
UCS_CONFIG_DECLARE_TABLE(outer_table, "Made up", "MADE_UP_", outer_t)

TEST(Parser, TheLatestSourceThenTheMostExactNameWins)
{
    /* Each outranks those before it. They are listed in reverse, so that order cannot decide. */
    const std::pair<ucs_config_source_t, const char *> ladder[] = {
        {UCS_CONFIG_FROM_FILE, "UCX_DEPTH"},         {UCS_CONFIG_FROM_FILE, "ucx_in_depth"},
        {UCS_CONFIG_FROM_FILE, "UCX_MADE_UP_DEPTH"}, {UCS_CONFIG_FROM_FILE, "UCX_MPI_DEPTH"},
        {UCS_CONFIG_FROM_FILE, "MPI_UCX_IN_DEPTH"},  {UCS_CONFIG_FROM_ENVIRONMENT, "UCX_DEPTH"},
        {UCS_CONFIG_FROM_PROGRAM, "UCX_DEPTH"}};

    for (int top = -1; top < (int)std::size(ladder); top++) {
        ucs_config_var_t *vars = nullptr;
        outer_t opts, copy;

        for (int i = top; i >= 0; i--) {
            ASSERT_EQ(ucs_config_vars_add(&vars, ladder[i].first, "", ladder[i].second,
                                          std::to_string(3 + i).c_str()),
                      UCS_OK);
        }
        ASSERT_EQ(ucs_config_fill(&opts, &outer_table_config_entry, "UCX_MPI_", vars, false),
                  UCS_OK);
        ASSERT_EQ(ucs_config_parser_clone_opts(&opts, &copy, outer_table), UCS_OK);
        ucs_config_parser_release_opts(&opts, outer_table);
        EXPECT_EQ(copy.inner.depth, 3 + top);
        EXPECT_STREQ(copy.inner.label, "plain");
        ucs_config_parser_release_opts(&copy, outer_table);
        ucs_config_vars_free(vars);
    }
}

TEST(Parser, VerbsSettingsAnswerToTheirNarrowerNames)
{
    ucs_config_field_t fields[] = {{"IB_SL", "0", "", 0, UCS_CONFIG_TYPE_INT},
                                   {"RC_FENCE", "0", "", 0, UCS_CONFIG_TYPE_INT},
                                   {}};

    for (const char *name : {"IB_SL", "RC_SL", "RC_VERBS_SL", "RC_VERBS_FENCE"}) {
        EXPECT_TRUE(ucs_config_has_field(fields, "", name)) << name;
    }
    for (const char *name : {"SL", "UD_SL", "IB_FENCE"}) {
        EXPECT_FALSE(ucs_config_has_field(fields, "", name)) << name;
    }
}

/* Two made-up network transports: "wire" can carry the wireup that "fabric" needs. */
class Selection : public testing::Test
{
  protected:
    static ucs_status_t list(std::vector<uct_device_t> devices, uct_device_t **list_p,
                             unsigned *count_p)
    {
        *list_p = (uct_device_t *)calloc(devices.size(), sizeof(uct_device_t));
        *count_p = devices.size();
        std::copy(devices.begin(), devices.end(), *list_p);
        return UCS_OK;
    }

    static void SetUpTestSuite()
    {
        static uct_tl_t wire, fabric;

        if (wire.name != nullptr) {
            return;
        }
        wire.abi = UCT_TL_ABI;
        wire.port_open = [](auto...) { return UCS_ERR_UNSUPPORTED; };
        wire.connect = [](auto...) { return UCS_ERR_UNSUPPORTED; };
        wire.reaches = [](auto...) { return false; };
        wire.port_close = [](auto...) {};
        wire.port_address = [](auto...) {};
        wire.conn_close = [](auto...) {};
        fabric = wire;

        wire.name = "wire";
        wire.flags = UCT_TL_NETWORK | UCT_TL_BOOTSTRAP;
        wire.config = &outer_table_config_entry;
        wire.list_devices = [](auto, auto... out) {
            return list({{"w0", ""}, {"w1", ""}}, out...);
        };
        uct_tl_register(&wire);

        fabric.name = "fabric";
        fabric.flags = UCT_TL_NETWORK;
        fabric.conn_join = [](auto...) { return UCS_ERR_UNSUPPORTED; };
        fabric.list_devices = [](auto, auto... out) {
            return list({{"f0:1", ""}, {"f1:1", "the port is down"}}, out...);
        };
        uct_tl_register(&fabric);
    }

    void SetUp() override
    {
        ASSERT_EQ(ucp_config_read(nullptr, nullptr, &config), UCS_OK);
    }

    void TearDown() override
    {
        ucp_config_release(config);
    }

    void set(const char *name, const char *value)
    {
        EXPECT_EQ(ucp_config_modify(config, name, value), UCS_OK) << name;
    }

    /* The devices that were opened, in brackets if unselected. Real networks are left out. */
    std::string open(const char *tls, const char *devices)
    {
        ucp_transport_t transports[UCT_TL_MAX];
        std::string opened;
        unsigned count = 0;

        set("TLS", tls);
        set("NET_DEVICES", devices);
        ucs_status_t status = ucp_config_apply(config, &settings, transports, &count);
        for (unsigned i = 0; i < count; i++) {
            const ucp_transport_t &transport = transports[i];
            std::string name = transport.tl->name;

            for (unsigned j = 0; j < transport.device_count; j++) {
                std::string device = name == "self" ? name : transport.devices[j].name;

                if (name == "self" || name == "wire" || name == "fabric") {
                    opened += transport.selected ? device + " " : "[" + device + "] ";
                }
            }
            seg_size = name == "wire" ? ((outer_t *)transport.config)->size : seg_size;
            ucp_transport_close(&transports[i]);
        }
        return status == UCS_OK ? opened : ucs_status_string(status);
    }

    LogCapture log;
    ucp_config_t *config = nullptr;
    ucp_settings_t settings = {};
    size_t seg_size = 0;
};

TEST_F(Selection, BootstrapIsOpenedOnlyForPointToPointAndOnEveryDevice)
{
    EXPECT_EQ(open("self", "all"), "self ");
    EXPECT_EQ(open("wire", "^w0"), "[self] w1 ");
    EXPECT_EQ(open("fabric", "f0"), "f0:1 [self] [w0] [w1] ");
    EXPECT_EQ(open("fabric,wire", "f0:1,w1"), "f0:1 [self] w1 ");
    EXPECT_EQ(open("^cuda_ipc,ud", "f0"), "f0:1 self [w0] [w1] ");
    EXPECT_EQ(open("self,cuda_copy,rdmacm", "mlx5_9"), "self ");
}

TEST_F(Selection, AnAuxiliaryTransportIsOpenedButNotSelected)
{
    EXPECT_EQ(open("self,wire:aux", "w1"), "self [w1] ");
    EXPECT_EQ(open("self,fabric:AUX,ud:aux", "all"), "self ");
    EXPECT_EQ(open("^wire:aux", "w0"), "self w0 ");
    EXPECT_EQ(log.take(), "");
}

TEST_F(Selection, EachKindOfTransportHasItsListOfDevices)
{
    set("SELF_DEVICES", "^memory");
    EXPECT_EQ(open("^fabric", "w0"), "[self] w0 ");
    set("SHM_DEVICES", "");
    EXPECT_EQ(open("shm", "all"), "No such device");
    EXPECT_TRUE(one_line_with(log.take(), "UCX_SHM_DEVICES='' selects none of its devices"));
}

TEST_F(Selection, WarningsOfWhatIsMissingCanBeTurnedOff)
{
    set("WARN_INVALID_CONFIG", "n");
    EXPECT_EQ(open("wire,hush", "w0,w9"), "[self] w0 ");
    EXPECT_EQ(log.take(), "");
}

TEST_F(Selection, TheLowerLimitOnRailsApplies)
{
    set("MAX_RNDV_RAILS", "4");
    open("self", "all");
    EXPECT_EQ(settings.max_rndv_rails, 4U);
    set("MAX_RMA_RAILS", "3");
    open("self", "all");
    EXPECT_EQ(settings.max_rndv_rails, 3U);
}

TEST_F(Selection, AnUnknownNameIsRefusedQuietlySinceProgramsProbe)
{
    EXPECT_EQ(ucp_config_modify(config, "RDNV_THRESH", "1k"), UCS_ERR_INVALID_PARAM);
    EXPECT_EQ(log.take(), "");
    set("LOG_LEVEL", "diag");
    EXPECT_EQ(ucp_config_modify(config, "UCX_TLS", "tcp"), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(one_line_with(log.take(), "the nearest is 'TLS'"));
    set("LOG_LEVEL", "warning");
}

TEST_F(Selection, WhatIsMissingIsExplainedOnce)
{
    EXPECT_EQ(open("wire,wier", "all"), "[self] w0 w1 ");
    EXPECT_TRUE(
        one_line_with(log.take(), "WARN UCX_TLS: there is no transport 'wier'; choose from"));
    EXPECT_EQ(open("wire,wier", "all"), "[self] w0 w1 ");
    EXPECT_EQ(log.take(), "");

    EXPECT_EQ(open("fabric", "f0,f1,f2"), "f0:1 [self] [w0] [w1] ");
    EXPECT_EQ(log.take(), "WARN UCX_NET_DEVICES: 'f1' is not available (the port is down); 'f2' is "
                          "not available (no selected transport has it); choose from: f0:1\n");

    EXPECT_EQ(open("fabric", "w0"), "No such device");
    EXPECT_TRUE(
        one_line_with(log.take(), "UCX_NET_DEVICES='w0' selects none of its devices, like f0:1"));
    EXPECT_EQ(open("cuda", "all"), "No such device");
    EXPECT_TRUE(one_line_with(log.take(), "ERROR UCX_TLS='cuda' leaves no transport; choose from"));
}

TEST_F(Selection, ModifyReachesEveryTable)
{
    set("SEG_SIZE", "2k");
    set("SEG_SIZE", "3M");
    set("RNDV_THRESH", "auto,inter:12kb");
    set("zcopy_thresh", "intra:1k, 2k");
    set("KEEPALIVE_INTERVAL", "inf");
    set("MAX_RNDV_LANES", "0");
    set("RNDV_SCHEME", "put_ppln");
    set("HANDLE_ERRORS", "bt");
    set("LOG_LEVEL", "error");
    EXPECT_FALSE(ucs_log_is_enabled(UCS_LOG_LEVEL_WARN));
    set("LOG_LEVEL", "warn");

    open("wire", "all");
    EXPECT_EQ(seg_size, 3 * UCS_MBYTE);
    EXPECT_EQ(settings.rndv_thresh.intra, UCS_MEMUNITS_AUTO);
    EXPECT_EQ(settings.rndv_thresh.inter, 12 * UCS_KBYTE);
    EXPECT_EQ(settings.zcopy_thresh.intra, UCS_KBYTE);
    EXPECT_EQ(settings.zcopy_thresh.inter, 2 * UCS_KBYTE);
    EXPECT_EQ(settings.keepalive_interval, 0);
    EXPECT_EQ(settings.max_rndv_rails, 1U);
    EXPECT_EQ(settings.rndv_scheme, UCP_RNDV_SCHEME_PUT);
    EXPECT_EQ(settings.unexpected_budget, UCS_MEMUNITS_AUTO);
}

TEST_F(Selection, ModifyRefusesBadNamesAndValues)
{
    const char *const cases[][3] = {{"MADE_UP_SEG_SIZE", "big", "cannot be 'big': use a size"},
                                    {"RNDV_THRESH", "near:1k", "UCX_RNDV_THRESH cannot be"},
                                    {"LOG_LEVEL", "loud", "use FATAL, ERROR, WARN"},
                                    {"SEG_SIZE", "big", "cannot be 'big': use a size"},
                                    {"TLS", nullptr, "NULL"}};

    for (const auto &[name, value, message] : cases) {
        EXPECT_EQ(ucp_config_modify(config, name, value), UCS_ERR_INVALID_PARAM);
        EXPECT_TRUE(one_line_with(log.take(), message));
    }
}
