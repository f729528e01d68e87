/* Names the processor. Only settings depend on this: no code is chosen by it. */
#include <ucs/arch/model.h>

#include <ucs/sys/compiler_def.h>
#include <ucs/sys/os.h>

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

/* Each takes in the models from `first` to `last` of a family, written as family << 8 | model. */
static const struct {
    char vendor[8];
    uint16_t first, last;
    char name[15];
} models[] = {{"AMD", 0x1700, 0x172f, "Naples"},         {"AMD", 0x1730, 0x17ff, "Rome"},
              {"AMD", 0x1900, 0x190f, "Milan"},          {"AMD", 0x1910, 0x191f, "Genoa"},
              {"AMD", 0x19a0, 0x19af, "Genoa"},          {"AMD", 0x1a00, 0x1a1f, "Turin"},
              {"Intel", 0x61a, 0x61a, "Nehalem"},        {"Intel", 0x61e, 0x61f, "Nehalem"},
              {"Intel", 0x62e, 0x62e, "Nehalem"},        {"Intel", 0x625, 0x625, "Westmere"},
              {"Intel", 0x62c, 0x62c, "Westmere"},       {"Intel", 0x62f, 0x62f, "Westmere"},
              {"Intel", 0x62a, 0x62a, "SandyBridge"},    {"Intel", 0x62d, 0x62d, "SandyBridge"},
              {"Intel", 0x63a, 0x63a, "IvyBridge"},      {"Intel", 0x63e, 0x63e, "IvyBridge"},
              {"Intel", 0x63c, 0x63c, "Haswell"},        {"Intel", 0x63f, 0x63f, "Haswell"},
              {"Intel", 0x645, 0x646, "Haswell"},        {"Intel", 0x63d, 0x63d, "Broadwell"},
              {"Intel", 0x647, 0x647, "Broadwell"},      {"Intel", 0x64f, 0x64f, "Broadwell"},
              {"Intel", 0x656, 0x656, "Broadwell"},      {"Intel", 0x64e, 0x64e, "Skylake"},
              {"Intel", 0x655, 0x655, "Skylake"},        {"Intel", 0x65e, 0x65e, "Skylake"},
              {"Intel", 0x66a, 0x66c, "Icelake"},        {"Intel", 0x67d, 0x67e, "Icelake"},
              {"Intel", 0x6cf, 0x6cf, "Emerald Rapids"}, {"Zhaoxin", 0x60f, 0x60f, "Zhangjiang"},
              {"Zhaoxin", 0x71b, 0x71b, "Wudaokou"},     {"Zhaoxin", 0x73b, 0x73b, "Lujiazui"}};

static const char *vendor_name(void)
{
    static const char vendors[][2][13] = {{"GenuineIntel", "Intel"},
                                          {"AuthenticAMD", "AMD"},
                                          {"CentaurHauls", "Zhaoxin"},
                                          {"  Shanghai  ", "Zhaoxin"}};
    unsigned id[3] = {0}, unused;

    __get_cpuid(0, &unused, &id[0], &id[2], &id[1]);
    for (size_t i = 0; i < ucs_static_array_size(vendors); i++) {
        if (memcmp(id, vendors[i][0], sizeof(id)) == 0) {
            return vendors[i][1];
        }
    }
    return "unknown";
}

ucs_cpu_names_t ucs_cpu_names(void)
{
    ucs_cpu_names_t names = {vendor_name(), "unknown"};
    unsigned signature = 0, unused;

    __get_cpuid(1, &signature, &unused, &unused, &unused);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    unsigned number = family << 8 | (signature >> 12 & 0xf0) | (signature >> 4 & 0xf);
    for (size_t i = 0; i < ucs_static_array_size(models); i++) {
        if (strcmp(models[i].vendor, names.vendor) == 0 && number >= models[i].first &&
            number <= models[i].last) {
            names.model = models[i].name;
        }
    }
    return names;
}

#elif defined(__aarch64__)

ucs_cpu_names_t ucs_cpu_names(void)
{
    char text[UCS_HARDWARE_TEXT_MAX];
    /* The implementer and the part number of the main ID register. */
    unsigned long part = strtoul(ucs_os_hardware(UCS_HARDWARE_ARM_ID, text), NULL, 16) & 0xff00fff0;

    switch (part) {
    case 0x46000010:
        return (ucs_cpu_names_t){"Fujitsu ARM", "FUJITSU-A64FX"};
    case 0x46000030:
        return (ucs_cpu_names_t){"Fujitsu ARM", "FUJITSU-MONAKA"};
    case 0x4e000100:
        return (ucs_cpu_names_t){"Nvidia", "Vera"};
    default:
        /* Grace has Arm's own cores, so only the chip's id tells it from others that do. */
        return strcmp(ucs_os_hardware(UCS_HARDWARE_SOC_ID, text), "jep106:036b:0241") == 0
                   ? (ucs_cpu_names_t){"Nvidia", "Grace"}
                   : (ucs_cpu_names_t){"Generic ARM", "ARM 64-bit"};
    }
}

#else

ucs_cpu_names_t ucs_cpu_names(void)
{
    return (ucs_cpu_names_t){"unknown", "unknown"};
}

#endif
