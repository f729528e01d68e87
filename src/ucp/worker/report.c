/* Reading a worker that may be changing, and writing the records of its report. */
#include <ucp/worker/report.h>

#include <ucp/proto/desc.h>

#include <inttypes.h>
#include <stdarg.h>

enum {
    UCP_REPORT_MEMBERS_MAX = 1 << 22, /* Of one list. */
    UCP_REPORT_TEXT_MAX = 160
};

bool ucp_report_read(ucp_report_t *report, void *copy, const void *at, size_t size)
{
    bool copied = report->inquiry->read(report->inquiry, copy, at, size);

    report->incomplete |= !copied;
    return copied;
}

void ucp_report_read_name(ucp_report_t *report, char name[UCP_REPORT_NAME_MAX], const char *at)
{
    /* In two parts that each lie within a page, as the string may end the last one. */
    size_t first = UCP_REPORT_NAME_MAX - (uintptr_t)at % UCP_REPORT_NAME_MAX;
    bool copied = ucp_report_read(report, name, at, first) &&
                  (memchr(name, '\0', first) != NULL ||
                   ucp_report_read(report, name + first, at + first, UCP_REPORT_NAME_MAX - first));

    name[copied ? UCP_REPORT_NAME_MAX - 1 : 0] = '\0';
}

bool ucp_report_read_peer(ucp_report_t *report, ucp_peer_t *copy, const ucp_peer_t *at)
{
    return ucp_report_read(report, copy, at, sizeof(*copy)) && copy->worker == &report->at->base;
}

/* Visits from `link` to `last`, for as long as each member points back to the one before. */
static void ucp_report_follow(ucp_report_t *report, const ucp_report_list_t *list,
                              const ucs_list_link_t *before, const ucs_list_link_t *link,
                              const ucs_list_link_t *last, void *arg)
{
    union {
        ucp_peer_t peer;
        ucp_lane_t lane;
        ucp_ep_t ep;
        ucp_request_t req;
        ucp_desc_t desc;
    } copy;
    const ucs_list_link_t *own = (const void *)((const char *)&copy + list->link_offset);

    ucs_assert(list->size <= sizeof(copy));
    for (size_t count = 0; count < UCP_REPORT_MEMBERS_MAX; count++) {
        const void *at = (const void *)((uintptr_t)link - list->link_offset);
        if (!ucp_report_read(report, &copy, at, list->size) || own->prev != before ||
            !list->visit(report, &copy, at, arg)) {
            break;
        }
        if (link == last) {
            return;
        }
        before = link;
        link = own->next;
    }
    report->incomplete = true;
}

void ucp_report_walk(ucp_report_t *report, const ucp_report_list_t *list,
                     const ucs_list_link_t *head, const ucs_list_link_t *at, void *arg)
{
    ucs_list_link_t fresh;

    if (head->next != at && ucp_report_read(report, &fresh, at, sizeof(fresh)) &&
        fresh.next != at) {
        ucp_report_follow(report, list, at, fresh.next, fresh.prev, arg);
    }
}

void ucp_report_walk_circle(ucp_report_t *report, const ucp_report_list_t *list,
                            const ucs_list_link_t *first_at, void *arg)
{
    ucs_list_link_t first;

    if (ucp_report_read(report, &first, first_at, sizeof(first))) {
        ucp_report_follow(report, list, first.prev, first_at, first.prev, arg);
    }
}

static void ucp_report_write(ucp_report_t *report, const char *text)
{
    report->inquiry->write(report->inquiry, text, strlen(text));
}

static void ucp_report_field(ucp_report_t *report, const char *name, const char *value)
{
    ucp_report_write(report, "\t");
    ucp_report_write(report, name);
    ucp_report_write(report, "=");
    ucp_report_write(report, value);
}

void ucp_report_record(ucp_report_t *report, const char *kind)
{
    ucp_report_write(report, "\n");
    ucp_report_write(report, kind);
}

void ucp_report_text(ucp_report_t *report, const char *name, const char *format, ...)
{
    char text[UCP_REPORT_TEXT_MAX] = "\"";
    va_list args;

    va_start(args, format);
    vsnprintf(text + 1, sizeof(text) - 1, format, args);
    va_end(args);
    for (char *c = text; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~') {
            *c = '?';
        }
    }
    ucp_report_field(report, name, text);
}

void ucp_report_number(ucp_report_t *report, const char *name, uint64_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" PRIu64, value);
    ucp_report_field(report, name, text);
}

void ucp_report_flag(ucp_report_t *report, const char *name, bool value)
{
    ucp_report_field(report, name, value ? "true" : "false");
}

void ucp_report_seconds(ucp_report_t *report, const char *name, ucp_time_t time)
{
    char text[24];

    _Static_assert(UCP_TIME_PER_SEC == 100, "there are two decimals");
    snprintf(text, sizeof(text), "%u.%02u", time / UCP_TIME_PER_SEC, time % UCP_TIME_PER_SEC);
    ucp_report_field(report, name, text);
}
