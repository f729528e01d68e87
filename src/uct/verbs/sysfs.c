/* What sysfs knows of an adapter and libibverbs does not: its place on the bus, and its bond. */
#include <uct/verbs/verbs.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_MAX = 256
};

/* Gives the first line of a file, or an empty string. */
static const char *read_line(const char *folder, const char *name, char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file == NULL || fgets(text, TEXT_MAX, file) == NULL) {
        text[0] = '\0';
    }
    if (file != NULL) {
        fclose(file);
    }
    return text;
}

static long read_number(const char *folder, const char *name, long otherwise)
{
    char text[TEXT_MAX], *end;
    long number = strtol(read_line(folder, name, text), &end, 10);

    return end == text ? otherwise : number;
}

int uct_verbs_numa_node(const char *device)
{
    return (int)read_number(device, "device/numa_node", -1);
}

double uct_verbs_pci_bandwidth(const char *device)
{
    long gigatransfers = read_number(device, "device/current_link_speed", 0);
    long lanes = read_number(device, "device/current_link_width", 0);
    /* The first two generations, at 2.5 and 5, spend a fifth on their code. */
    double gigabits = gigatransfers == 2 ? 2 : gigatransfers == 5 ? 4 : (double)gigatransfers;

    /* A virtual function reports no link, or 255 lanes. */
    return lanes > 0 && lanes <= 32 ? gigabits * (double)lanes * 1e9 / 8 : 0;
}

unsigned uct_verbs_bonded_links(const char *interface)
{
    char text[TEXT_MAX], *rest;
    unsigned count = 0;

    if (strstr(read_line(interface, "bonding/mode", text), "active-backup") != NULL) {
        return 1;
    }
    read_line(interface, "bonding/slaves", text);
    while (strtok_r(count == 0 ? text : NULL, " \n", &rest) != NULL) {
        count++;
    }
    return ucs_max(count, 1u);
}
