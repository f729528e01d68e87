/*
 * Usage: adios2_stream write|read
 * Streams arrays from one process to another by ADIOS2's SST engine, whose reader fetches them with
 * UCP's gets. Each prints "ok".
 */
#include <adios2_c.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum {
    STEPS = 4,
    COUNT = 1 << 20
};

static uint64_t values[COUNT];

static uint64_t value(size_t step, size_t index)
{
    return (index + 1) * UINT64_C(0x9e3779b97f4a7c15) + step;
}

static void write_step(adios2_io *io, adios2_engine *engine, size_t step)
{
    size_t start = 0, count = COUNT;
    adios2_variable *variable =
        step > 0 ? adios2_inquire_variable(io, "values")
                 : adios2_define_variable(io, "values", adios2_type_uint64_t, 1, &count, &start,
                                          &count, adios2_constant_dims_true);

    for (size_t i = 0; i < COUNT; i++) {
        values[i] = value(step, i);
    }
    CHECK(adios2_put(engine, variable, values, adios2_mode_sync) == adios2_error_none);
}

/* The first step takes nearly all, and each later one a 64th of the one before. */
static void read_step(adios2_io *io, adios2_engine *engine, size_t step)
{
    size_t start = step + 1, count = (COUNT >> 6 * step) - 1;
    adios2_variable *variable = adios2_inquire_variable(io, "values");

    CHECK(adios2_set_selection(variable, 1, &start, &count) == adios2_error_none);
    CHECK(adios2_get(engine, variable, values, adios2_mode_sync) == adios2_error_none);
    for (size_t i = 0; i < count; i++) {
        CHECK(values[i] == value(step, start + i));
    }
}

int main(int argc, char **argv)
{
    int writes = argc > 1 && strcmp(argv[1], "write") == 0;
    adios2_adios *adios = adios2_init_serial();
    adios2_io *io = adios2_declare_io(adios, "io");

    CHECK(adios2_set_engine(io, "SST") == adios2_error_none);
    CHECK(adios2_set_parameters(io, "DataTransport=UCX, NetworkInterface=lo") == adios2_error_none);
    adios2_engine *engine =
        adios2_open(io, "stream", writes ? adios2_mode_write : adios2_mode_read);
    CHECK(engine != NULL);

    for (size_t step = 0; step < STEPS; step++) {
        adios2_step_status status;
        CHECK(adios2_begin_step(engine, writes ? adios2_step_mode_append : adios2_step_mode_read,
                                -1, &status) == adios2_error_none);
        (writes ? write_step : read_step)(io, engine, step);
        CHECK(adios2_end_step(engine) == adios2_error_none);
    }
    CHECK(adios2_close(engine) == adios2_error_none);
    CHECK(adios2_finalize(adios) == adios2_error_none);
    puts("ok");
    return 0;
}
