/* Usage: test_rdma [--verbs] [PART-OF-A-NAME...] */
#include "fixture.h"
#include "mock.h"

#include <uct/base/registry.h>

#include <string.h>

static const uct_tl_t *find_verbs(void)
{
    const uct_tl_t *tls[UCT_TL_MAX];
    unsigned count = uct_tl_list(NULL, tls);

    while (count > 0 && strcmp(tls[count - 1]->name, "rc_verbs") != 0) {
        count--;
    }
    CHECK(count > 0);
    return tls[count - 1];
}

int main(int argc, char **argv)
{
    const test_case_t *groups[] = {message_cases,  transfer_cases,     connection_cases,
                                   delivery_cases, registration_cases, fabric_cases};

    on_mock = argc < 2 || strcmp(argv[1], "--verbs") != 0;
    for (unsigned where = JOINING; where <= VERBS; where *= 2) {
        if (on_mock == (where == VERBS)) {
            continue;
        }
        tl = where == VERBS ? find_verbs() : where == JOINING ? &mock_joining : &mock_dialling;
        for (size_t i = 0; i < ucs_static_array_size(groups); i++) {
            run_cases(groups[i], where, argv + 1);
        }
    }
    return sum_up();
}
