// What the host code of every target shares.

//: SC_INLINE
#define SC_INLINE static inline __attribute__((unused))

//: SC_OK SC_FAULTED SC_CANCELLED SC_OUT_OF_MEMORY SC_TOO_DEEP SC_DEVICE_ERROR
enum { SC_OK, SC_FAULTED, SC_CANCELLED, SC_OUT_OF_MEMORY, SC_TOO_DEEP, SC_DEVICE_ERROR };

//: SC_TRY
#define SC_TRY(call) do { int sc_result = call; if (sc_result != SC_OK) return sc_result; } while (0)

//: sc_times
// Multiplies a size by an extent. Too large a product stays too large to allocate.
SC_INLINE uint64_t sc_times(uint64_t bytes, int64_t extent) {
    return extent != 0 && bytes > UINT64_MAX / (uint64_t)extent ? UINT64_MAX : bytes * (uint64_t)extent;
}

//: sc_pointless
// The program tests things whose outcome a compiler may know.
#pragma GCC diagnostic ignored "-Wpragmas"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wbitwise-instead-of-logical"
#pragma GCC diagnostic ignored "-Wconstant-logical-operand"
#pragma GCC diagnostic ignored "-Wxor-used-as-pow"
#else
#pragma GCC diagnostic ignored "-Wbool-compare"
#endif
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"

//: sc_fail
SC_INLINE int sc_fail(sc_context *ctx, int64_t id, int64_t value) {
    sc_fault(ctx, id, value);
    return SC_FAULTED;
}
