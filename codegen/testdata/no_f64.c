// Linked with --wrap=clGetDeviceInfo, this makes every OpenCL device deny that it has f64.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

cl_int __real_clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void *value, size_t *size);

cl_int __wrap_clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void *value, size_t *size) {
    cl_int error = __real_clGetDeviceInfo(device, key, room, value, size);
    if (key == CL_DEVICE_DOUBLE_FP_CONFIG) memset(value, 0, room);
    return error;
}
