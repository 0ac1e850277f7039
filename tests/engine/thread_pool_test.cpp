#include "engine/thread_pool.h"

#include <algorithm>

#include "base/testing.h"

namespace runoff::engine {
namespace {

// Plain counters, so that TSan also sees whether a job's writes reach the caller.
void expect_each_task_once(ThreadPool& pool, int64_t tasks) {
  std::vector<int> calls(tasks);
  std::vector<std::atomic<int>> inside(pool.threads());
  pool.run(tasks, [&](int64_t task, int thread) {
    EXPECT_EQ(inside.at(thread)++, 0);
    ++calls.at(task);
    --inside[thread];
  });
  EXPECT_EQ(std::ranges::count(calls, 1), tasks);
}

// In place of std::latch, which can miss its wake-up under MinGW.
void await_zero(const std::atomic<int64_t>& count) {
  while (count > 0) {
    std::this_thread::yield();
  }
}

// Ends only if every thread of the pool takes a task.
void meet(ThreadPool& pool) {
  std::atomic<int64_t> absent = pool.threads();
  std::vector<int> tasks_of(pool.threads());
  pool.run(pool.threads(), [&](int64_t, int thread) {
    ++tasks_of[thread];
    --absent;
    await_zero(absent);
  });
  EXPECT_EQ(std::ranges::count(tasks_of, 1), pool.threads());
}

TEST(ThreadPool, RunsEachTaskOnce) {
  Random random(1);
  for (const int threads : {1, 2, 5, 64}) {
    ThreadPool pool(threads);
    for (int job = 0; job < 300; ++job) {
      expect_each_task_once(pool, random.between(0, 200));
    }
  }
}

TEST(ThreadPool, SleepsWhenIdleAndWakesForTheNextJob) {
  ThreadPool pool(4);
  for (int job = 0; job < 5; ++job) {
    while (pool.sleepers() < 3) {
      std::this_thread::yield();
    }
    meet(pool);
  }
}

TEST(ThreadPool, TakesOverTheShareOfAThreadThatIsHeldUp) {
  constexpr int64_t tasks = 20;
  ThreadPool pool(2);
  std::atomic<int64_t> undone = tasks;
  std::vector<int> thread_of(tasks);
  pool.run(tasks, [&](int64_t task, int thread) {
    thread_of[task] = thread;
    --undone;
    if (task == 0) {
      await_zero(undone);
    }
  });
  EXPECT_NE(thread_of[1], thread_of[0]);
}

TEST(ThreadPool, ServesSeveralCallers) {
  ThreadPool pool(3);
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int job = 0; job < 500; ++job) {
        expect_each_task_once(pool, 17);
      }
    });
  }
}

TEST(ThreadPool, RefusesAnImpossibleSize) {
  EXPECT_TRUE(fails_with("1 to 1024 threads", [] { const ThreadPool pool(0); }));
  EXPECT_TRUE(fails_with("1 to 1024 threads", [] { const ThreadPool pool(max_threads + 1); }));
}

}  // namespace
}  // namespace runoff::engine
