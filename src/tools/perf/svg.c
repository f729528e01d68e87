/* Plots time and bandwidth against size, on logarithmic axes, with a line for each named test. */
#include "report.h"

#include <math.h>
#include <string.h>

enum {
    WIDTH = 980,
    PANEL_WIDTH = 400,
    PANEL_HEIGHT = 300,
    PANEL_STEP = 480,
    LEFT = 70,
    TOP = 40,
    LEGEND_TOP = TOP + PANEL_HEIGHT + 65,
    LEGEND_STEP = 18
};

/* The axes count powers of two across and powers of ten upwards. */
typedef struct panel {
    FILE *file;
    bool bandwidth;
    int left;
    int x_min, x_max, y_min, y_max;
} panel_t;

static const char *colour_of(size_t series)
{
    /* Okabe and Ito's, which colour-blind readers can tell apart. */
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                          "#e69f00", "#56b4e9", "#000000"};

    return colours[series % TOOL_COUNT(colours)];
}

static void write_text(FILE *file, const char *text)
{
    for (const uint8_t *c = (const uint8_t *)text; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~') {
            fputc('?', file);
        } else {
            fprintf(file, strchr("<>&", *c) != NULL ? "&#%d;" : "%c", *c);
        }
    }
}

static double value_of(const panel_t *panel, const perf_record_t *record)
{
    const perf_figures_t *figures = &record->result.figures;

    return panel->bandwidth ? figures->overall.bandwidth : figures->overall.time;
}

static double x_of(const panel_t *panel, double power)
{
    return panel->left + (PANEL_WIDTH * (power - panel->x_min) / (panel->x_max - panel->x_min));
}

static double y_of(const panel_t *panel, double power)
{
    return TOP + (PANEL_HEIGHT * (panel->y_max - power) / (panel->y_max - panel->y_min));
}

static void fit_axes(panel_t *panel, const perf_record_t *records, size_t count)
{
    double x_min = 63, x_max = 0, y_min = 30, y_max = -30;

    for (size_t i = 0; i < count; i++) {
        if (records[i].size > 0) {
            x_min = fmin(x_min, log2((double)records[i].size));
            x_max = fmax(x_max, log2((double)records[i].size));
            y_min = fmin(y_min, log10(value_of(panel, &records[i])));
            y_max = fmax(y_max, log10(value_of(panel, &records[i])));
        }
    }
    panel->x_min = (int)floor(fmin(x_min, x_max));
    panel->x_max = (int)fmax(ceil(x_max), panel->x_min + 1);
    panel->y_min = (int)floor(fmin(y_min, y_max));
    panel->y_max = (int)fmax(ceil(y_max), panel->y_min + 1);
}

static void draw_axes(const panel_t *panel)
{
    static const char *const units[] = {"", "K", "M", "G", "T", "P", "E"};
    int middle = panel->left + (PANEL_WIDTH / 2), bottom = TOP + PANEL_HEIGHT;

    for (int x = panel->x_min; x <= panel->x_max; x += 1 + (panel->x_max - panel->x_min) / 11) {
        fprintf(panel->file,
                "<path d='M%.1f %dV%d' stroke='#ddd'/><text x='%.1f' y='%d' "
                "text-anchor='middle'>%d%s</text>\n",
                x_of(panel, x), TOP, bottom, x_of(panel, x), bottom + 18, 1 << (x % 10),
                units[x / 10]);
    }
    for (int y = panel->y_min; y <= panel->y_max; y++) {
        fprintf(panel->file,
                "<path d='M%d %.1fh%d' stroke='#ddd'/><text x='%d' y='%.1f' "
                "text-anchor='end'>%g</text>\n",
                panel->left, y_of(panel, y), PANEL_WIDTH, panel->left - 6, y_of(panel, y) + 4,
                pow(10, y));
    }
    fprintf(panel->file,
            "<g text-anchor='middle'><text x='%d' y='%d' font-size='15'>%s</text>"
            "<text x='%d' y='%d'>message size (bytes)</text></g>\n",
            middle, TOP - 14,
            panel->bandwidth ? "Bandwidth (MiB/s)" : "Time per message (microseconds)", middle,
            bottom + 38);
}

static bool starts_series(const perf_record_t *records, size_t i)
{
    return i == 0 || strcmp(records[i].name, records[i - 1].name) != 0;
}

static bool starts_protocol(const perf_record_t *records, size_t i)
{
    return starts_series(records, i) ||
           strcmp(records[i].result.protocol, records[i - 1].result.protocol) != 0;
}

static void draw_points(const panel_t *panel, const perf_record_t *records, size_t count)
{
    double last_x = 0, last_y = 0;
    size_t series = 0;

    for (size_t i = 0; i < count; i++) {
        const perf_record_t *record = &records[i];
        double x, y;

        series += i > 0 && starts_series(records, i);
        if (record->size == 0) {
            continue;
        }
        x = x_of(panel, log2((double)record->size));
        y = y_of(panel, log10(value_of(panel, record)));
        if (!starts_series(records, i) && records[i - 1].size > 0) {
            fprintf(panel->file, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='2'/>",
                    last_x, last_y, x, y, colour_of(series));
        }
        fprintf(panel->file, "<circle cx='%.1f' cy='%.1f' r='%d' fill='%s'><title>%zu bytes: %.4g ",
                x, y, starts_protocol(records, i) ? 5 : 2, colour_of(series), record->size,
                value_of(panel, record));
        write_text(panel->file, record->result.protocol);
        fprintf(panel->file, "</title></circle>\n");
        last_x = x;
        last_y = y;
    }
}

/* A line for each large dot. */
static void draw_legend(FILE *file, const perf_record_t *records, size_t count)
{
    size_t series = 0;
    int y = LEGEND_TOP;

    for (size_t i = 0; i < count; i++) {
        series += i > 0 && starts_series(records, i);
        if (starts_protocol(records, i)) {
            fprintf(file, "<circle cx='%d' cy='%d' r='5' fill='%s'/><text x='%d' y='%d'>", LEFT,
                    y - 4, colour_of(series), LEFT + 12, y);
            write_text(file, records[i].name);
            if (records[i].result.protocol[0] != '\0') {
                fprintf(file, " from %zu bytes: ", records[i].size);
                write_text(file, records[i].result.protocol);
            }
            fprintf(file, "</text>\n");
            y += LEGEND_STEP;
        }
    }
}

void perf_write_svg(FILE *file, const perf_record_t *records, size_t count)
{
    int height = LEGEND_TOP;

    for (size_t i = 0; i < count; i++) {
        height += starts_protocol(records, i) ? LEGEND_STEP : 0;
    }
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-size='12' "
            "font-family='sans-serif'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
            WIDTH, height);
    for (int i = 0; i < 2; i++) {
        panel_t panel = {.file = file, .bandwidth = i == 1, .left = LEFT + (i * PANEL_STEP)};

        fit_axes(&panel, records, count);
        draw_axes(&panel);
        draw_points(&panel, records, count);
    }
    draw_legend(file, records, count);
    fprintf(file, "</svg>\n");
}
