// A stand-in for the CUDA driver and NVRTC. It runs no kernel: it keeps a tally of what would have run,
// and fails the calls that the real driver would refuse.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONTEXT = 201, CAPTURE_UNSUPPORTED = 900 };

// A trace is a sequence of launches: their number, and a checksum in which their order matters.
typedef struct { uint64_t launches, sum, weight; } trace;
static const trace empty = {0, 0, 1};
static void append(trace *to, trace more) {
    *to = (trace){to->launches + more.launches, to->sum * more.weight + more.sum, to->weight * more.weight};
}

static struct { trace ran; uint64_t direct, graphs, live; } tally = {{0, 0, 1}, 0, 0, 0};
static trace *capture;
static int running; // a launch has not been waited for
static _Thread_local void *current;

// mock_take copies out the tally, and starts the count of launches again.
void mock_take(void *into) {
    memcpy(into, &tally, sizeof tally);
    tally.ran = empty, tally.direct = tally.graphs = 0;
}

#define IN_CONTEXT if (!current) return INVALID_CONTEXT
#define NOT_CAPTURING IN_CONTEXT; if (capture) return CAPTURE_UNSUPPORTED

static int make(void **object, size_t bytes) {
    IN_CONTEXT;
    if (bytes > 1u << 30) return OUT_OF_MEMORY;
    *object = memset(malloc(bytes), 0xAB, bytes);
    return tally.live++, OK;
}
static int drop(void *object) { IN_CONTEXT; free(object); return tally.live--, OK; }
static int copy(void *to, const void *from, size_t bytes, void *stream) {
    NOT_CAPTURING;
    return stream ? (memcpy(to, from, bytes), OK) : INVALID_VALUE;
}

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : OK; }
int cuDriverGetVersion(int *version) { return *version = 12040, OK; }
int cuGetErrorString(int code, const char **text) { return *text = "mock failure", OK; }
int cuDeviceGetCount(int *count) { return *count = 1, OK; }
int cuDeviceGet(int *device, int ordinal) { return *device = 7, OK; }
int cuDeviceGetName(char *name, int length, int device) { return strncpy(name, "Mock GPU", length), OK; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = 1u << 30, OK; }
int cuDeviceGetAttribute(int *value, int key, int device) {
    static const int values[128] = {[1] = 1024, [10] = 32, [16] = 132, [38] = 50 << 20, [75] = 9, [82] = 65536, [97] = 227 << 10};
    return *value = values[key], device == 7 ? OK : INVALID_VALUE;
}
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &tally, tally.live++, OK; }
int cuDevicePrimaryCtxRelease_v2(int device) { return tally.live--, OK; }
int cuCtxPushCurrent_v2(void *context) { return current || context != &tally ? INVALID_VALUE : (current = context, OK); }
int cuCtxPopCurrent_v2(void **context) { IN_CONTEXT; return *context = current, current = NULL, OK; }

int cuStreamCreate(void **stream, unsigned flags) { return make(stream, 1); }
int cuStreamDestroy_v2(void *stream) { return drop(stream); }
int cuStreamSynchronize(void *stream) { NOT_CAPTURING; return running = 0, OK; }
int cuEventCreate(void **event, unsigned flags) { return make(event, 1); }
int cuEventRecord(void *event, void *stream) { NOT_CAPTURING; return OK; }
int cuEventSynchronize(void *event) { NOT_CAPTURING; return OK; }
int cuEventElapsedTime(float *milliseconds, void *start, void *stop) { *milliseconds = 2; return OK; }
int cuEventDestroy_v2(void *event) { return drop(event); }

int cuMemAlloc_v2(void **memory, size_t bytes) { return bytes ? make(memory, bytes) : INVALID_VALUE; }
int cuMemFree_v2(void *memory) { return running ? INVALID_VALUE : drop(memory); }
int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) { return make(memory, bytes); }
int cuMemHostGetDevicePointer_v2(void **address, void *memory, unsigned flags) { IN_CONTEXT; return *address = memory, OK; }
int cuMemFreeHost(void *memory) { return running ? INVALID_VALUE : drop(memory); }
int cuMemsetD8Async(void *to, unsigned char value, size_t bytes, void *stream) { IN_CONTEXT; return memset(to, value, bytes), OK; }
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) { return copy(to, from, bytes, stream); }
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream) { return copy(to, from, bytes, stream); }
int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) { return copy(to, from, bytes, stream); }

int cuModuleLoadData(void **module, const char *image) { return strcmp(image, "sm_90") ? INVALID_VALUE : make(module, 1); }
int cuModuleUnload(void *module) { return running ? INVALID_VALUE : drop(module); }
int cuModuleGetFunction(uint64_t *function, void *module, const char *name) {
    for (*function = 1; *name; name++) *function = *function * 31 + *name;
    return OK;
}
int cuFuncSetAttribute(uint64_t function, int key, int value) { IN_CONTEXT; return OK; }
int cuLaunchKernel(uint64_t function, unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, uint64_t **args, void **extra) {
    IN_CONTEXT;
    if (!x || !y || !z || !bx || bx * by * bz > 1024 || !stream || extra) return INVALID_VALUE;
    trace launch = {1, function + x, 1000003};
    for (; *args; args++) launch.sum = launch.sum * 31 + **args;
    append(capture ? capture : &tally.ran, launch);
    return running = 1, tally.direct += !capture, OK;
}

int cuStreamBeginCapture_v2(void *stream, int mode) { NOT_CAPTURING; make((void **)&capture, sizeof empty); return *capture = empty, OK; }
int cuStreamEndCapture(void *stream, trace **graph) { return *graph = capture, capture = NULL, OK; }
int cuGraphInstantiateWithFlags(trace **ready, trace *graph, uint64_t flags) {
    make((void **)ready, sizeof empty);
    return **ready = *graph, tally.graphs++, OK;
}
int cuGraphLaunch(trace *ready, void *stream) { NOT_CAPTURING; return running = 1, append(&tally.ran, *ready), OK; }
int cuGraphDestroy(void *graph) { return drop(graph); }
int cuGraphExecDestroy(void *ready) { return drop(ready); }

// The "code" of a program is the name of its architecture.
int nvrtcVersion(int *major, int *minor) { return *major = 12, *minor = 0, OK; }
int nvrtcGetNumSupportedArchs(int *count) { return *count = 2, OK; }
int nvrtcGetSupportedArchs(int *all) { return all[0] = 80, all[1] = 90, OK; }
int nvrtcCreateProgram(char **program) { return *program = calloc(64, 1), OK; }
int nvrtcDestroyProgram(char **program) { return free(*program), OK; }
int nvrtcCompileProgram(char *program, int count, char **options) { return strcpy(program, strchr(options[0], '=') + 1), OK; }
int nvrtcGetProgramLogSize(char *program, size_t *bytes) { return *bytes = 1, OK; }
int nvrtcGetProgramLog(char *program, char *log) { return *log = 0, OK; }
int nvrtcGetCUBINSize(char *program, size_t *bytes) { return *bytes = strlen(program), OK; }
int nvrtcGetCUBIN(char *program, char *code) { return memcpy(code, program, strlen(program)), OK; }
int nvrtcGetPTXSize(char *program, size_t *bytes) { return nvrtcGetCUBINSize(program, bytes); }
int nvrtcGetPTX(char *program, char *code) { return nvrtcGetCUBIN(program, code); }
