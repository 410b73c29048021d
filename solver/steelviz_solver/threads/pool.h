// Native threads that run the tasks of one launch at a time: a round. They never touch Python's
// state, so a captured graph can use them.
//
// The caller takes tasks too, and waits only for threads that have joined its round. A busy machine
// can still halt one of those. So the pool keeps an account of the time that threads have saved, and
// when that is in debt, the caller works alone for a while.

namespace steel {

constexpr int SPINS = 8192;  // about 0.2 ms, which spans the gap between two launches
constexpr int WAKES = 4;     // each thread wakes so many others, as each costs a system call
constexpr long long FOREVER = -1, NAP = 20;  // µs
constexpr long long MOST_DEBT = 1 << 21;  // ticks: under a millisecond on x86
constexpr int MEMORY = 1024;              // rounds, over which the account fades
constexpr int PENALTY = 32;               // times the debt is the time alone

struct Task {  // a row of the table in pool.py, on a cache line of its own
    void (*kernel)(void*, void*);
    void *bounds, *arguments;
    long long is_taken, least_ticks, unused[3];
};

struct Pool;

struct alignas(64) Worker {
    Pool* pool;
    void* lock;  // it is held, and released to wake the worker
    int is_asleep;
};

struct Pool {
    // pool.py fills these in, with Python's portable functions for locks and threads.
    void* (*new_lock)();
    int (*acquire)(void* lock, long long microseconds, int is_interruptible);
    void (*release)(void* lock);
    unsigned long (*start_thread)(void (*)(void*), void*);
    int* limit;
    // All the rest begins as zero, and does so again after a fork.
    alignas(64) unsigned round;  // odd while threads may join
    int threads, count;
    Task* tasks;
    alignas(64) int inside;
    alignas(64) int is_busy;
    int started;
    long long saved, alone_since, alone_for;  // ticks
    Worker workers[256];  // the first is the caller
};
static_assert(sizeof(Pool) <= 32768 && sizeof(Task) == 64, "see pool.py");

template <typename T> inline T load(T& x) { return __atomic_load_n(&x, __ATOMIC_SEQ_CST); }
template <typename T> inline T swap(T& x, T to) { return __atomic_exchange_n(&x, to, __ATOMIC_SEQ_CST); }
template <typename T> inline void add(T& x, T more) { __atomic_fetch_add(&x, more, __ATOMIC_SEQ_CST); }

inline void relax()
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __builtin_arm_isb(15);
#endif
}

inline long long ticks()
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    return __builtin_arm_rsr64("cntvct_el0");
#else
    return 0;
#endif
}

// The least time may rise slowly, so it follows the work but not a halt of the thread.
static void run_task(Task& task)
{
    long long start = ticks(), most = task.least_ticks + task.least_ticks / 8 + 1;
    task.kernel(task.bounds, task.arguments);
    long long took = ticks() - start;
    task.least_ticks = task.least_ticks > 0 && most < took ? most : took;
}

// A thread begins at its own share, which is in its cache from the last round, and then helps others.
static void take_tasks(Pool& pool, int thread)
{
    for (int next = WAKES * thread + 1; next <= WAKES * (thread + 1) && next < pool.threads; next++) {
        Worker& worker = pool.workers[next];
        if (load(worker.is_asleep) && swap(worker.is_asleep, 0))
            pool.release(worker.lock);
    }
    int own = thread * pool.count / pool.threads;
    for (int offset = 0; offset < pool.count; offset++) {
        Task& task = pool.tasks[(own + offset) % pool.count];
        if (!load(task.is_taken) && !swap(task.is_taken, 1LL))
            run_task(task);
    }
}

static void serve(void* address)
{
    Worker& self = *static_cast<Worker*>(address);
    Pool& pool = *self.pool;
    int thread = int(&self - pool.workers), spins = 0;
    for (unsigned last = 0;;) {
        unsigned round = load(pool.round);
        if (round % 2 && round != last) {
            last = round;
            add(pool.inside, 1);
            if (load(pool.round) == round && thread < pool.threads) {
                take_tasks(pool, thread);
                spins = 0;
            }
            add(pool.inside, -1);
        } else if (++spins < SPINS) {
            relax();
        } else {
            swap(self.is_asleep, 1);
            // If a round has begun meanwhile, its caller may have seen this thread awake.
            if (load(pool.round) == round || !swap(self.is_asleep, 0))
                pool.acquire(self.lock, FOREVER, 0);
            spins = 0;
        }
    }
}

// Returns how many of the wanted threads there are, with the caller. The system may refuse some.
static int start_threads(Pool& pool, int wanted)
{
    for (; pool.started < wanted; pool.started++) {
        Worker& worker = pool.workers[pool.started];
        worker.pool = &pool;
        if (!worker.lock && (worker.lock = pool.new_lock()))
            pool.acquire(worker.lock, FOREVER, 0);
        if (!worker.lock || (pool.started && pool.start_thread(serve, &worker) == ~0UL))
            return pool.started;
    }
    return wanted;
}

static void run_in_order(Task* tasks, int count)
{
    for (int task = 0; task < count; task++)
        tasks[task].kernel(tasks[task].bounds, tasks[task].arguments);
}

static void keep_account(Pool& pool, long long start)
{
    long long now = ticks();
    pool.saved -= pool.saved / MEMORY + (now - start);
    for (int task = 0; task < pool.count; task++)
        pool.saved += pool.tasks[task].least_ticks;
    if (pool.saved < -MOST_DEBT) {
        long long debt = -pool.saved < 32 * MOST_DEBT ? -pool.saved : 32 * MOST_DEBT;  // as after Ctrl+Z
        pool.alone_since = now, pool.alone_for = PENALTY * debt, pool.saved = 0;
    }
}

static void run(Pool& pool, Task* tasks, int count)
{
    int wanted = wp::min(load(*pool.limit), count);
    bool has_pool = wanted > 1 && !swap(pool.is_busy, 1);  // another Python thread may have it
    bool is_alone = !has_pool || (unsigned long long)(ticks() - pool.alone_since) < pool.alone_for;
    int threads = is_alone ? 1 : start_threads(pool, wanted);
    if (threads > 1) {
        long long start = ticks();
        for (int task = 0; task < count; task++)
            tasks[task].is_taken = 0;
        pool.tasks = tasks, pool.count = count, pool.threads = threads;
        add(pool.round, 1u);
        take_tasks(pool, 0);
        add(pool.round, 1u);
        for (int spins = 0; load(pool.inside); spins += spins < SPINS) {
            if (spins < SPINS)
                relax();
            else  // no one releases it; this leaves the core to a thread that lacks one
                pool.acquire(pool.workers[0].lock, NAP, 0);
        }
        keep_account(pool, start);
    } else {
        for (int task = 0; task < count; task++)
            run_task(tasks[task]);
    }
    if (has_pool)
        swap(pool.is_busy, 0);
}

}
