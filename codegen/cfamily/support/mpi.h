// The messages of a kernel that is split over ranks, on MPI. Errors of MPI's own end the job, as they do by default.

//: sc_mpi SC_SEND SC_RECEIVE SC_WAIT SC_KIND SC_PEER SC_IDLE SC_OFFSET SC_RUN SC_LEVELS SC_CELLS SC_END SC_LONG_RUN SC_PIECE_BYTES
#include <mpi.h>

// The kinds of message, and the words that describe one. Pairs of a count and a stride follow SC_LEVELS.
enum { SC_SEND, SC_RECEIVE, SC_WAIT };
enum { SC_KIND, SC_PEER, SC_IDLE, SC_OFFSET, SC_RUN, SC_LEVELS };
// The tags. After an SC_END a rank sends nothing more, because some rank has failed.
enum { SC_CELLS, SC_END };
// A run of SC_LONG_RUN bytes travels on its own, and so needs no packing. No piece is too long for an int.
enum { SC_LONG_RUN = 16 << 10, SC_PIECE_BYTES = 64 << 20 };

// A buffer for a message, and where in a field its runs belong.
typedef struct {
    char *packed, *cells;
    int64_t *words;
    size_t packed_room, words_room;
    int64_t count;
} sc_parcel;

typedef struct {
    MPI_Comm comm;
    int rank, size;
    // The transfers that are under way, and which of them are receives.
    MPI_Request *requests;
    bool *receives;
    size_t requests_room, receives_room;
    int pending;
    // The buffers, of which the first few are in use.
    sc_parcel *parcels;
    size_t parcels_room, parcels_used;
} sc_mpi;

//: sc_mpi_grow
// Returns memory with room for at least so many bytes. What is new of it holds zeros.
SC_INLINE void *sc_mpi_grow(sc_mpi *mpi, void *memory, size_t *room, size_t bytes) {
    if (bytes <= *room) return memory;
    if (bytes < *room + *room / 2) bytes = *room + *room / 2;
    if (!(memory = realloc(memory, bytes))) {
        fprintf(stderr, "stencilc: rank %d has no memory for its messages\n", mpi->rank);
        MPI_Abort(mpi->comm, 1);
        abort();
    }
    memset((char *)memory + *room, 0, bytes - *room);
    *room = bytes;
    return memory;
}

//: sc_mpi_open
// Starts on a copy of comm, so that no message can be taken for one of the caller's.
SC_INLINE void sc_mpi_open(sc_mpi *mpi, MPI_Comm comm) {
    memset(mpi, 0, sizeof *mpi);
    if (MPI_Comm_dup(comm, &mpi->comm) != MPI_SUCCESS) MPI_Abort(comm, 1);
    MPI_Comm_set_errhandler(mpi->comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(mpi->comm, &mpi->rank);
    MPI_Comm_size(mpi->comm, &mpi->size);
}

//: sc_mpi_close
SC_INLINE void sc_mpi_close(sc_mpi *mpi) {
    for (size_t i = 0; i < mpi->parcels_room / sizeof(sc_parcel); i++) {
        free(mpi->parcels[i].packed);
        free(mpi->parcels[i].words);
    }
    free(mpi->parcels);
    free(mpi->requests);
    free(mpi->receives);
    MPI_Comm_free(&mpi->comm);
}

//: sc_mpi_start
// Starts to send or receive some contiguous bytes.
SC_INLINE void sc_mpi_start(sc_mpi *mpi, bool receives, char *bytes, int64_t length, int peer, int tag) {
    do {
        int piece = length < SC_PIECE_BYTES ? (int)length : SC_PIECE_BYTES, n = mpi->pending++;
        mpi->requests = (MPI_Request *)sc_mpi_grow(mpi, mpi->requests, &mpi->requests_room, (n + 1) * sizeof(MPI_Request));
        mpi->receives = (bool *)sc_mpi_grow(mpi, mpi->receives, &mpi->receives_room, (n + 1) * sizeof(bool));
        if ((mpi->receives[n] = receives)) {
            MPI_Irecv(bytes, piece, MPI_BYTE, peer, tag, mpi->comm, &mpi->requests[n]);
        } else {
            MPI_Isend(bytes, piece, MPI_BYTE, peer, tag, mpi->comm, &mpi->requests[n]);
        }
        bytes += piece;
        length -= piece;
    } while (length > 0);
}

//: sc_mpi_runs
SC_INLINE int64_t sc_mpi_runs(const int64_t *words, int64_t count) {
    int64_t runs = 1;
    for (int64_t level = SC_LEVELS; level < count; level += 2) runs *= words[level];
    return runs;
}

//: sc_mpi_run
// Returns the start of a message's run n.
SC_INLINE char *sc_mpi_run(char *cells, const int64_t *words, int64_t count, int64_t n) {
    cells += words[SC_OFFSET];
    for (int64_t level = count - 2; level >= SC_LEVELS; level -= 2) {
        cells += n % words[level] * words[level + 1];
        n /= words[level];
    }
    return cells;
}

//: sc_mpi_wait
// Completes the transfers, unless a rank fails first. It yields, since ranks may outnumber the cores.
SC_INLINE int sc_mpi_wait(sc_mpi *mpi) {
    for (int next = 0, done, failed; next < mpi->pending; next += done) {
        MPI_Test(&mpi->requests[next], &done, MPI_STATUS_IGNORE);
        if (done) continue;
        MPI_Iprobe(MPI_ANY_SOURCE, SC_END, mpi->comm, &failed, MPI_STATUS_IGNORE);
        if (failed) return SC_CANCELLED;
        sched_yield();
    }
    for (const sc_parcel *p = mpi->parcels; p < mpi->parcels + mpi->parcels_used; p++) {
        int64_t run = p->words[SC_RUN], runs = p->words[SC_KIND] == SC_RECEIVE ? sc_mpi_runs(p->words, p->count) : 0;
        for (int64_t n = 0; n < runs; n++) memcpy(sc_mpi_run(p->cells, p->words, p->count, n), p->packed + n * run, run);
    }
    mpi->pending = 0;
    mpi->parcels_used = 0;
    return SC_OK;
}

//: sc_mpi_parcel
// Returns a buffer for the runs of a message, which is the message's until the next wait.
SC_INLINE char *sc_mpi_parcel(sc_mpi *mpi, char *cells, const int64_t *words, int64_t count) {
    mpi->parcels = (sc_parcel *)sc_mpi_grow(mpi, mpi->parcels, &mpi->parcels_room, (mpi->parcels_used + 1) * sizeof(sc_parcel));
    sc_parcel *p = &mpi->parcels[mpi->parcels_used++];
    p->words = (int64_t *)memcpy(sc_mpi_grow(mpi, p->words, &p->words_room, count * sizeof *words), words, count * sizeof *words);
    p->cells = cells;
    p->count = count;
    return p->packed = (char *)sc_mpi_grow(mpi, p->packed, &p->packed_room, sc_mpi_runs(words, count) * words[SC_RUN]);
}

//: sc_mpi_post
// Carries out a message. How it is cut into pieces depends only on what both ends know.
SC_INLINE int sc_mpi_post(sc_mpi *mpi, void *cells, const int64_t *words, int64_t count) {
    if (words[SC_KIND] == SC_WAIT) return sc_mpi_wait(mpi);
    int64_t run = words[SC_RUN], runs = sc_mpi_runs(words, count);
    bool receives = words[SC_KIND] == SC_RECEIVE, apart = runs == 1 || run >= SC_LONG_RUN;
    char *packed = apart && words[SC_IDLE] ? NULL : sc_mpi_parcel(mpi, (char *)cells, words, count);
    for (int64_t n = 0; n < runs; n++) {
        char *bytes = sc_mpi_run((char *)cells, words, count, n);
        if (packed && !receives) memcpy(packed + n * run, bytes, run);
        if (apart) sc_mpi_start(mpi, receives, packed ? packed + n * run : bytes, run, (int)words[SC_PEER], SC_CELLS);
    }
    if (!apart) sc_mpi_start(mpi, receives, packed, runs * run, (int)words[SC_PEER], SC_CELLS);
    return SC_OK;
}

//: sc_mpi_finish
SC_INLINE void sc_mpi_finish(MPI_Request *request) {
    for (int done; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;) sched_yield();
}

//: sc_mpi_end
// Gives up the receives, and tells every rank that nothing more is coming.
SC_INLINE void sc_mpi_end(sc_mpi *mpi) {
    static char nothing;
    for (int n = 0; n < mpi->pending; n++) {
        if (mpi->receives[n] && mpi->requests[n] != MPI_REQUEST_NULL) MPI_Cancel(&mpi->requests[n]);
    }
    for (int peer = 0; peer < mpi->size; peer++) sc_mpi_start(mpi, false, &nothing, 0, peer, SC_END);
}

//: sc_mpi_drain
// Discards what every rank has sent up to its end, so that all transfers complete and none is left over.
SC_INLINE void sc_mpi_drain(sc_mpi *mpi) {
    void *bin = NULL;
    size_t room = 0;
    for (int peer = 0, bytes; peer < mpi->size;) {
        MPI_Status status;
        MPI_Probe(peer, MPI_ANY_TAG, mpi->comm, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        bin = sc_mpi_grow(mpi, bin, &room, (size_t)bytes + 1);
        MPI_Recv(bin, bytes, MPI_BYTE, peer, status.MPI_TAG, mpi->comm, MPI_STATUS_IGNORE);
        peer += status.MPI_TAG == SC_END;
    }
    free(bin);
    for (int n = 0; n < mpi->pending; n++) sc_mpi_finish(&mpi->requests[n]);
    mpi->pending = 0;
    mpi->parcels_used = 0;
}

//: sc_mpi_agree
// Meets the other ranks, which stop waiting for this one if it has failed. It returns the first that has
// failed, or the number of ranks if none has.
SC_INLINE int sc_mpi_agree(sc_mpi *mpi, bool failed) {
    int first = failed ? mpi->rank : mpi->size;
    MPI_Request request;
    if (failed) sc_mpi_end(mpi);
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, mpi->comm, &request);
    sc_mpi_finish(&request);
    if (first == mpi->size) return first;
    if (!failed) sc_mpi_end(mpi);
    sc_mpi_drain(mpi);
    return first;
}

//: sc_ranks
// The workspace of generated code. It starts with its context, so a pointer to that is a pointer to all.
typedef struct {
    sc_state state;
    sc_mpi mpi;
    bool spans_nodes;
} sc_ranks;

//: sc_ranks_post
SC_INLINE int sc_ranks_post(sc_context *ctx, void *cells, const int64_t *words, int64_t count) {
    return sc_mpi_post(&((sc_ranks *)ctx)->mpi, cells, words, count);
}

//: sc_ranks_new
SC_INLINE sc_ranks *sc_ranks_new(MPI_Comm comm, int threads) {
    sc_mpi mpi;
    sc_mpi_open(&mpi, comm);
    sc_ranks *ranks = (sc_ranks *)calloc(1, sizeof *ranks);
    if (sc_mpi_agree(&mpi, !ranks) < mpi.size || !ranks) {
        sc_mpi_close(&mpi);
        free(ranks);
        return NULL;
    }
    int support, neighbours;
    MPI_Comm node;
    MPI_Query_thread(&support);
    MPI_Comm_split_type(mpi.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    ranks->state.context.threads = support < MPI_THREAD_FUNNELED ? 1 : threads;
    ranks->state.context.message = sc_ranks_post;
    ranks->mpi = mpi;
    ranks->spans_nodes = neighbours < mpi.size;
    return ranks;
}

//: sc_ranks_free
SC_INLINE void sc_ranks_free(sc_ranks *ranks) {
    sc_close(&ranks->state.context);
    sc_mpi_close(&ranks->mpi);
    free(ranks);
}

//: sc_ranks_grid
// Gives the number of parts along each of some cuts, which start as zeros, and this rank's part.
SC_INLINE void sc_ranks_grid(MPI_Comm comm, int cuts, int *parts, int *part) {
    int rank, size, topology, dimensions = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) MPI_Cartdim_get(comm, &dimensions);
    if (cuts == 0) return;
    if (dimensions == cuts) {
        int periodic[cuts];
        MPI_Cart_get(comm, cuts, parts, periodic, part);
        return;
    }
    MPI_Dims_create(size, cuts, parts);
    for (int cut = cuts - 1; cut >= 0; rank /= parts[cut--]) part[cut] = rank % parts[cut];
}

//: sc_ranks_agree
// Ends a call on all ranks with the status and the message of the first that has failed.
SC_INLINE int sc_ranks_agree(sc_ranks *ranks, int status) {
    int first = sc_mpi_agree(&ranks->mpi, status != SC_OK && status != SC_CANCELLED);
    if (first == ranks->mpi.size) return status;
    MPI_Bcast(&status, 1, MPI_INT, first, ranks->mpi.comm);
    MPI_Bcast(ranks->state.message, sizeof ranks->state.message, MPI_CHAR, first, ranks->mpi.comm);
    return status;
}

//: sc_mpi_shim
// What the runtime calls. Its functions take no type of MPI's, since those differ between implementations.
static sc_mpi sc_mpi_shim;

// Gives the rank and the number of ranks, and returns the least thread support that is lacking, or 0.
SC_EXPORT int stencilc_mpi_open(int64_t *rank, int64_t *size) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    sc_mpi_open(&sc_mpi_shim, MPI_COMM_WORLD);
    *rank = sc_mpi_shim.rank;
    *size = sc_mpi_shim.size;
    return provided < MPI_THREAD_FUNNELED ? 1 : provided < MPI_THREAD_SERIALIZED ? 2 : 0;
}

SC_EXPORT int stencilc_mpi_post(void *cells, const int64_t *words, int64_t count) {
    return sc_mpi_post(&sc_mpi_shim, cells, words, count);
}

SC_EXPORT int stencilc_mpi_agree(int64_t failed) { return sc_mpi_agree(&sc_mpi_shim, failed); }

// Gives every rank the bytes of each, which are equally many.
SC_EXPORT void stencilc_mpi_gather(const void *own, int64_t bytes, void *all) {
    MPI_Request request;
    MPI_Iallgather(own, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, sc_mpi_shim.comm, &request);
    sc_mpi_finish(&request);
}

SC_EXPORT void stencilc_mpi_close(void) {
    sc_mpi_close(&sc_mpi_shim);
    MPI_Finalize();
}
