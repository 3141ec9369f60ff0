// What the public functions of every target share.

//: sc_header_complex
#ifdef __cplusplus
#include <complex>
typedef std::complex<float> stencilc_c64;
typedef std::complex<double> stencilc_c128;
#elif !defined(STENCILC_COMPLEX)
#define STENCILC_COMPLEX
typedef float _Complex stencilc_c64;
typedef double _Complex stencilc_c128;
#endif

//: SC_WEAK
// Marks what several files of a program may define alike.
#ifdef _WIN32
#define SC_WEAK
#else
#define SC_WEAK __attribute__((weak))
#endif

//: sc_state
typedef struct {
    sc_context context;
    char message[1024];
} sc_state;

//: sc_finish
// Ends a call, and puts the reason in words if it failed.
SC_INLINE int sc_finish(sc_state *state, const char *const *faults, int status) {
    sc_context *ctx = &state->context;
    char *message = state->message;
    status = sc_end(ctx, status);
    if (status == SC_OK) {
        message[0] = 0;
    } else if (status == SC_FAULTED) {
        const char *fault = faults[ctx->fault], *value = strstr(fault, "{}");
        snprintf(message, sizeof state->message, value ? "%.*s%lld%s" : "%.*s",
                 value ? (int)(value - fault) : 1000, fault, (long long)ctx->fault_value, value ? value + 2 : "");
    } else if (status == SC_OUT_OF_MEMORY) {
        strcpy(message, "$OUT_OF_MEMORY");
    } else {
        snprintf(message, sizeof state->message, SC_DEVICE_MESSAGE(ctx));
    }
    return status;
}
