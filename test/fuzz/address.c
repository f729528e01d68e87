/*
 * Damages a worker's address, mends its checksum, and has each transport judge what passes. It
 * connects to nothing. The input is a length, and then pairs of an offset and a byte.
 */
#include "fuzz.h"

#include <ucp/wireup/wireup.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static ucp_worker_h worker;
    if (worker == NULL) {
        worker = open_worker(open_context("self,sm,tcp", UCP_FEATURE_TAG));
    }

    input_t input = {data, size};
    size_t whole = ucp_address_header(worker->wireup->address).length;
    uint16_t length = (whole + take_number(&input, 1)) % (2 * whole);
    uint8_t *address = calloc(1, length + !length);
    memcpy(address, worker->wireup->address, length < whole ? length : whole);
    bool intact = length == whole && input.left == 0;
    if (length >= sizeof(ucp_address_header_t)) {
        ucp_address_header_t *header = (ucp_address_header_t *)address;
        header->length = length;
        header->not_length = ~length;
        while (input.left != 0) {
            size_t offset = take_number(&input, 1) % length;
            address[offset] = take_number(&input, 1);
        }
        header->check = ucp_address_check(address, length);
    }

    bool passed = ucp_address_problem(address, length) == NULL;
    require(passed || !intact);
    for (unsigned i = 0; passed && i < worker->conn->port_count; i++) {
        ucp_port_address_t found;
        if (ucp_address_find((ucp_address_t *)address, &worker->conn->ports[i], &found)) {
            require(found.length <= sizeof(found.bytes));
        }
    }
    free(address);
    return 0;
}
