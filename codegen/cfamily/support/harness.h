// A main function that times a kernel as stencilc bench does.

//: sc_setting
// A scalar or a size. Its kind is b, i, u, f or c, and its size that of the type or of each of its two parts.
typedef struct {
    const char *name, *text;
    char kind;
    int size;
    void *value;
} sc_setting;

//: sc_set
SC_INLINE void sc_set(void *cell, char kind, int size, uint64_t integer, double real) {
    float single = (float)real;
    uint32_t word = (uint32_t)integer;
    uint8_t byte = (uint8_t)integer;
    if (kind == 'f' || kind == 'c') {
        if (size == 4) memcpy(cell, &single, 4);
        if (size == 8) memcpy(cell, &real, 8);
    } else {
        if (size == 1) memcpy(cell, &byte, 1);
        if (size == 4) memcpy(cell, &word, 4);
        if (size == 8) memcpy(cell, &integer, 8);
    }
}

//: sc_parse
#include <errno.h>

// Gives a setting the value of its text, and reports whether that is a number of its type.
SC_INLINE bool sc_parse(const sc_setting *s) {
    char *end = NULL;
    errno = 0;
    if (s->kind == 'b') {
        sc_set(s->value, s->kind, s->size, !strcmp(s->text, "true"), 0);
        return !strcmp(s->text, "true") || !strcmp(s->text, "false");
    }
    if (s->kind == 'i' || s->kind == 'u') {
        uint64_t n = s->kind == 'i' ? (uint64_t)strtoll(s->text, &end, 10) : strtoull(s->text, &end, 10);
        bool fits = s->size == 8 || (s->kind == 'i' ? n + 0x80000000u : n) >> 8 * s->size == 0;
        sc_set(s->value, s->kind, s->size, n, 0);
        return end != s->text && !*end && !errno && fits && (s->kind == 'i' || !strchr(s->text, '-'));
    }
    sc_set(s->value, s->kind, s->size, 0, strtod(s->text, &end));
    if (end == s->text || s->kind == 'f') return end != s->text && !*end;
    const char *rest = end;
    sc_set((char *)s->value + s->size, s->kind, s->size, 0, strtod(rest, &end));
    return !*rest || (end != rest && !strcmp(end, "j"));
}

//: sc_read_settings
// Applies the words NAME=VALUE of the command line, prints the settings, and reports whether any was given.
SC_INLINE bool sc_read_settings(const char *kernel, sc_setting *settings, char **words) {
    for (char **word = words; *word; word++) {
        size_t length = strcspn(*word, "=");
        sc_setting *s = settings;
        while (s->name && (strlen(s->name) != length || strncmp(s->name, *word, length))) s++;
        if (!s->name || !(*word)[length]) {
            fprintf(stderr, "%s: expected NAME=VALUE; the names are:", *word);
            for (s = settings; s->name; s++) fprintf(stderr, " %s", s->name);
            fprintf(stderr, "\n");
            exit(2);
        }
        s->text = *word + length + 1;
    }
    for (sc_setting *s = settings; s->name; s++) {
        if (sc_parse(s)) continue;
        fprintf(stderr, "%s cannot be %s\n", s->name, s->text);
        exit(2);
    }
    printf("kernel   %s", kernel);
    for (sc_setting *s = settings; s->name; s++) printf(" %s=%s", s->name, s->text);
    printf("\n");
    return *words != NULL;
}

//: sc_field
// A field, with the data that it starts each run with. Its kind and size are as a setting's.
typedef struct {
    uint64_t bytes;
    char kind;
    int size;
    bool restored; // because a run could see what the one before left in it
    char *data;
    sc_memory cells;
} sc_field;

//: sc_seed
// Makes the fields: reals from 0.05 to 0.1, and integers that are mixed, all 0 or all 1 for style 0, 1 or 2.
SC_INLINE int sc_seed(sc_context *ctx, sc_field *fields, int style) {
    uint64_t random = 1;
    for (sc_field *f = fields; f->kind; f++) {
        if (!f->cells) f->cells = (sc_memory)sc_alloc(ctx, f->bytes, false, NULL);
        if (f->cells && !f->data) f->data = (char *)malloc(f->bytes + 1);
        if (!f->data) return SC_OUT_OF_MEMORY;
        for (uint64_t at = 0; at < f->bytes; at += f->size) {
            random = random * 6364136223846793005u + 1;
            sc_set(f->data + at, f->kind, f->size, style ? (uint64_t)style - 1 : random >> 63, 0.05 * (1 + (random >> 32) / 4294967296.0));
        }
        sc_copy_in(ctx, f->cells, f->data, f->bytes);
    }
    return SC_OK;
}

//: sc_now
#include <time.h>

SC_INLINE double sc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

//: SC_MARK
#define SC_MARK(event) (void)0

//: sc_timer
typedef struct {
    int status, style, runs; // the first run only warms up
    double began, started, seconds[10001];
} sc_timer;

//: sc_next_run
// Ends a run, if one is under way, and reports whether it has started another.
SC_INLINE bool sc_next_run(sc_context *ctx, sc_timer *t, sc_field *fields) {
    if (t->started == 0) {
        t->status = sc_seed(ctx, fields, 0);
        SC_MARK(open);
    } else {
        if (t->status == SC_OK) t->status = sc_wait(ctx);
        t->seconds[t->runs++] = sc_now() - t->started;
        if (t->runs > 1) SC_MARK(stop);
    }
    if (t->status == SC_FAULTED && t->runs == 1 && t->style < 2) { // the integers may be subscripts or divisors
        sc_begin(ctx);
        t->status = sc_seed(ctx, fields, ++t->style);
        t->runs = 0;
    }
    if (t->runs == 1) t->began = sc_now();
    if (t->status != SC_OK || t->runs > 10000 || (t->runs > 3 && sc_now() - t->began > 1)) {
        for (sc_field *f = fields; f->kind; f++) free(f->data);
        SC_MARK(close);
        return false;
    }
    for (sc_field *f = fields; f->kind; f++) {
        if (f->restored) sc_copy_in(ctx, f->cells, f->data, f->bytes);
    }
    sc_wait(ctx);
    if (t->runs > 0) SC_MARK(start);
    t->started = sc_now();
    return true;
}

//: sc_compare
SC_INLINE int sc_compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

//: sc_print_time
SC_INLINE int sc_print_time(sc_timer *t, double updates) {
    if (t->status != SC_OK) return t->status;
    int runs = t->runs - 1;
    double *seconds = t->seconds + 1;
    qsort(seconds, runs, sizeof *seconds, sc_compare);
    double median = (seconds[runs / 2] + seconds[(runs - 1) / 2]) / 2;
    printf("seconds  %.6g\nruns     %d\n", median, runs);
    if (updates > 0) printf("mlups    %.1f\n", updates / median / 1e6);
    return SC_OK;
}
