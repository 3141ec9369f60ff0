// Host code for OpenCL 1.2.

//: sc_header_includes
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

//: sc_memory sc_readable
typedef cl_mem sc_memory, sc_readable;

//: sc_buffer
// The device's copy of a table that is too large for constant memory.
typedef struct sc_buffer {
    const void *table;
    cl_mem memory;
    struct sc_buffer *next;
} sc_buffer;

//: sc_context
typedef struct {
    cl_command_queue queue;
    bool owns_queue;
    cl_context context;
    cl_kernel kernels[SC_KERNELS + 1];
    sc_buffer *tables;
    cl_int error; // the first of the call
    char log[768];
    struct { size_t x, y, z; } grid;
    sc_memory word; // where kernels report a fault
    int64_t fault, fault_value, polls;
    sc_block *top;
} sc_context;

//: SC_NO_ROOM
#define SC_NO_ROOM CL_MEM_OBJECT_ALLOCATION_FAILURE

//: SC_DEVICE_MESSAGE
#define SC_DEVICE_MESSAGE(ctx) "OpenCL error %d%s%s", (int)ctx->error, ctx->log[0] ? ": " : "", ctx->log

//: sc_check
SC_INLINE bool sc_check(sc_context *ctx, cl_int error) {
    if (ctx->error == CL_SUCCESS) ctx->error = error;
    return ctx->error == CL_SUCCESS;
}

//: sc_make_queue
// Makes a queue on the first GPU, or else on the first device.
SC_INLINE bool sc_make_queue(sc_context *ctx) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(16, platforms, &count);
    for (int any = 0; any < 2; any++) {
        for (cl_uint i = 0; i < count && i < 16 && !device; i++) {
            if (clGetDeviceIDs(platforms[i], any ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU, 1, &device, NULL)) device = NULL;
        }
    }
    if (!device) {
        strcpy(ctx->log, "there is no device; install its OpenCL driver");
        return sc_check(ctx, CL_DEVICE_NOT_FOUND);
    }
    cl_platform_id platform = NULL;
    clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context context = clCreateContext(properties, 1, &device, NULL, NULL, &ctx->error);
    if (!context) return false;
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    ctx->queue = clCreateCommandQueue(context, device, 0, &ctx->error);
    clReleaseContext(context);
    return ctx->owns_queue = ctx->queue != NULL;
}

//: sc_forget_kernels
SC_INLINE void sc_forget_kernels(sc_context *ctx) {
    for (cl_kernel *kernel = ctx->kernels; *kernel; kernel++) {
        clReleaseKernel(*kernel);
        *kernel = NULL;
    }
    for (sc_buffer *buffer; (buffer = ctx->tables); free(buffer)) {
        ctx->tables = buffer->next;
        clReleaseMemObject(buffer->memory);
    }
    ctx->context = NULL;
}

//: sc_build
// Compiles the kernels for the queue's device.
SC_INLINE bool sc_build(sc_context *ctx) {
    cl_device_id device = NULL;
    cl_device_fp_config single = 0;
    sc_check(ctx, clGetCommandQueueInfo(ctx->queue, CL_QUEUE_CONTEXT, sizeof ctx->context, &ctx->context, NULL));
    if (!sc_check(ctx, clGetCommandQueueInfo(ctx->queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL))) return false;
    cl_command_queue_properties properties = 0;
    clGetCommandQueueInfo(ctx->queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        strcpy(ctx->log, "the queue must run its commands in order");
        return sc_check(ctx, CL_INVALID_QUEUE_PROPERTIES);
    }
    char version[256] = "";
    clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL);
    if (strncmp(version, "OpenCL 1.", 9) == 0 && version[9] < '2') {
        strcpy(ctx->log, "the device is older than OpenCL 1.2");
        return sc_check(ctx, CL_INVALID_DEVICE);
    }
    cl_device_fp_config doubles = 0;
    clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    for (size_t i = 0; !doubles && i < sizeof sc_source / sizeof *sc_source; i++) {
        if (!strstr(sc_source[i], "EXTENSION cl_khr_fp64")) continue;
        strcpy(ctx->log, "the device has no f64 arithmetic; if the kernels need it only to total f32 sums, generate them with --device");
        return sc_check(ctx, CL_INVALID_DEVICE);
    }
    clGetDeviceInfo(device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof single, &single, NULL);
    const char *options = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    cl_program program = clCreateProgramWithSource(ctx->context, sizeof sc_source / sizeof *sc_source, sc_source, NULL, &ctx->error);
    if (!program) return false;
    if (!sc_check(ctx, clBuildProgram(program, 1, &device, options, NULL, NULL))) {
        size_t size = 0;
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        char *text = calloc(size + 1, 1);
        if (text) clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, text, NULL);
        if (text) strncat(ctx->log, text, sizeof ctx->log - 1);
        free(text);
    }
    for (int i = 0; sc_kernel_names[i] && ctx->error == CL_SUCCESS; i++) {
        ctx->kernels[i] = clCreateKernel(program, sc_kernel_names[i], &ctx->error);
    }
    clReleaseProgram(program);
    return ctx->error == CL_SUCCESS;
}

//: sc_open
// Readies a context for a call.
SC_INLINE bool sc_open(sc_context *ctx) {
    sc_begin(ctx);
    ctx->error = CL_SUCCESS;
    ctx->log[0] = 0;
    if (ctx->context || ((ctx->queue || sc_make_queue(ctx)) && sc_build(ctx))) return true;
    sc_forget_kernels(ctx);
    return false;
}

//: sc_close
SC_INLINE void sc_close(sc_context *ctx) {
    sc_empty(ctx);
    sc_forget_kernels(ctx);
    if (ctx->owns_queue) clReleaseCommandQueue(ctx->queue);
}

//: sc_reserve
SC_INLINE sc_memory sc_reserve(sc_context *ctx, uint64_t bytes) {
    return clCreateBuffer(ctx->context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
}

//: sc_discard
SC_INLINE void sc_discard(sc_memory memory) { clReleaseMemObject(memory); }

//: sc_zero
SC_INLINE void sc_zero(sc_context *ctx, sc_memory memory, uint64_t bytes) {
    static const uint32_t zeros[4] = {0};
    sc_check(ctx, clEnqueueFillBuffer(ctx->queue, memory, zeros, sizeof zeros, 0, bytes, 0, NULL, NULL));
}

//: sc_synchronize
SC_INLINE void sc_synchronize(sc_context *ctx) {
    if (ctx->queue) sc_check(ctx, clFinish(ctx->queue));
}

//: sc_copy_in
SC_INLINE void sc_copy_in(sc_context *ctx, sc_memory to, const void *from, uint64_t bytes) {
    if (bytes > 0) sc_check(ctx, clEnqueueWriteBuffer(ctx->queue, to, CL_TRUE, 0, bytes, from, 0, NULL, NULL));
}

//: sc_copy_out
SC_INLINE void sc_copy_out(sc_context *ctx, void *to, sc_readable from, uint64_t offset, uint64_t bytes) {
    if (bytes > 0) sc_check(ctx, clEnqueueReadBuffer(ctx->queue, from, CL_TRUE, offset, bytes, to, 0, NULL, NULL));
}

//: sc_table
// Returns the device's copy of a table, which is made at its first use.
SC_INLINE cl_mem sc_table(sc_context *ctx, const void *table, size_t bytes) {
    for (const sc_buffer *buffer = ctx->tables; buffer; buffer = buffer->next) {
        if (buffer->table == table) return buffer->memory;
    }
    cl_int error = CL_OUT_OF_HOST_MEMORY;
    sc_buffer *buffer = malloc(sizeof *buffer);
    cl_mem memory = buffer ? clCreateBuffer(ctx->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, (void *)table, &error) : NULL;
    sc_check(ctx, error);
    if (!memory) {
        free(buffer);
        return NULL;
    }
    *buffer = (sc_buffer){table, memory, ctx->tables};
    ctx->tables = buffer;
    return memory;
}

//: SC_ARG
#define SC_ARG(kernel, i, type, value) sc_check(ctx, clSetKernelArg(ctx->kernels[kernel], i, sizeof(type), &(type){value}))

//: sc_launch
SC_INLINE void sc_launch(sc_context *ctx, int kernel, size_t x, size_t y, size_t z) {
    size_t group[] = {x, y, z}, all[] = {ctx->grid.x * x, ctx->grid.y * y, ctx->grid.z * z};
    if (ctx->error != CL_SUCCESS) return;
    ctx->error = clEnqueueNDRangeKernel(ctx->queue, ctx->kernels[kernel], 3, NULL, all, group, 0, NULL, NULL);
}
