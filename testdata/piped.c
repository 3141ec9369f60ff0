// Runs a compiled plan once, on fields that each have an allocation of exactly their size.
//
// Standard input holds the context, and then two words for each argument slot: 0 and its value, or 1 and
// the number of bytes of cells that follow. Standard output gets a status byte, the context and the fields.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int stencilc_run(void *context, uint64_t *args);
void stencilc_free(void *context);

int main(void) {
    enum { max_slots = 256 };
    static uint64_t context[CONTEXT_BYTES / 8], args[max_slots], heads[max_slots][2];
    int slots = 0;
    if (fread(context, sizeof context, 1, stdin) != 1) return 2;
    for (; slots < max_slots && fread(heads[slots], sizeof heads[0], 1, stdin) == 1; slots++) {
        uint64_t word = args[slots] = heads[slots][1];
        if (heads[slots][0]) {
            void *cells = malloc(word);
            if (fread(cells, 1, word, stdin) != word) return 2;
            args[slots] = (uintptr_t)cells;
        }
    }
    putchar(stencilc_run(context, args));
    fwrite(context, sizeof context, 1, stdout);
    for (int i = 0; i < slots; i++) {
        if (heads[i][0]) fwrite((void *)(uintptr_t)args[i], 1, heads[i][1], stdout);
    }
    stencilc_free(context);
    return 0;
}
