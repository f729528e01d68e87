/* The words for statuses, thread modes and memory types. */
#include <ucs/memory/memory_type.h>
#include <ucs/type/status.h>
#include <ucs/type/thread_mode.h>

const char *ucs_thread_mode_names[] = {"single", "serialized", "multi", NULL};

const char *ucs_memory_type_names[] = {"host",         "cuda",  "cuda-managed", "rocm",
                                       "rocm-managed", "rdma",  "ze-host",      "ze-device",
                                       "ze-managed",   "gaudi", "unknown",      NULL};

const char *ucs_memory_type_descs[] = {"host memory",
                                       "CUDA device memory",
                                       "CUDA managed memory",
                                       "ROCm device memory",
                                       "ROCm managed memory",
                                       "memory on an RDMA adapter",
                                       "Level Zero host memory",
                                       "Level Zero device memory",
                                       "Level Zero managed memory",
                                       "Gaudi device memory",
                                       "memory of an unknown kind",
                                       NULL};

/* Indexed by the negated status. People search for these words, so they are the ones UCX prints. */
static const char errors[][56] = {
    [-UCS_OK] = "Success",
    [-UCS_ERR_NO_MESSAGE] = "No pending message",
    [-UCS_ERR_NO_RESOURCE] = "No resources are available to initiate the operation",
    [-UCS_ERR_IO_ERROR] = "Input/output error",
    [-UCS_ERR_NO_MEMORY] = "Out of memory",
    [-UCS_ERR_INVALID_PARAM] = "Invalid parameter",
    [-UCS_ERR_UNREACHABLE] = "Destination is unreachable",
    [-UCS_ERR_INVALID_ADDR] = "Address not valid",
    [-UCS_ERR_NOT_IMPLEMENTED] = "Function not implemented",
    [-UCS_ERR_MESSAGE_TRUNCATED] = "Message truncated",
    [-UCS_ERR_NO_PROGRESS] = "No progress",
    [-UCS_ERR_BUFFER_TOO_SMALL] = "Provided buffer is too small",
    [-UCS_ERR_NO_ELEM] = "No such element",
    [-UCS_ERR_SOME_CONNECTS_FAILED] = "Failed to connect some of the requested endpoints",
    [-UCS_ERR_NO_DEVICE] = "No such device",
    [-UCS_ERR_BUSY] = "Device is busy",
    [-UCS_ERR_CANCELED] = "Request canceled",
    [-UCS_ERR_SHMEM_SEGMENT] = "Shared memory error",
    [-UCS_ERR_ALREADY_EXISTS] = "Element already exists",
    [-UCS_ERR_OUT_OF_RANGE] = "Index out of range",
    [-UCS_ERR_TIMED_OUT] = "Operation timed out",
    [-UCS_ERR_EXCEEDS_LIMIT] = "User-defined limit was reached",
    [-UCS_ERR_UNSUPPORTED] = "Unsupported operation",
    [-UCS_ERR_REJECTED] = "Operation rejected by remote peer",
    [-UCS_ERR_NOT_CONNECTED] = "Endpoint is not connected",
    [-UCS_ERR_CONNECTION_RESET] = "Connection reset by remote peer",
};

const char *ucs_status_string(ucs_status_t status)
{
    if (status <= 0 && (size_t)-status < ucs_static_array_size(errors)) {
        return errors[-status];
    }
    if (status == UCS_INPROGRESS) {
        return "Operation in progress";
    }
    if (status == UCS_ERR_ENDPOINT_TIMEOUT) {
        return "Endpoint timeout";
    }
    if (UCS_IS_LINK_ERROR(status)) {
        return "Link failure";
    }
    return UCS_IS_ENDPOINT_ERROR(status) ? "Endpoint failure" : "Unknown error";
}
