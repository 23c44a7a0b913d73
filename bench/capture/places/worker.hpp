#pragma once

#include <semaphore.h>

#include <functional>
#include <thread>

/// A thread that sleeps between the jobs that it is given.
class Worker {
 public:
  Worker() {
    sem_init(&given_, 0, 0);
    sem_init(&done_, 0, 0);
    thread_ = std::thread([this] {
      while (sem_wait(&given_) == 0 && job_ != nullptr) {
        (*job_)();
        sem_post(&done_);
      }
    });
  }

  ~Worker() {
    job_ = nullptr;
    sem_post(&given_);
    thread_.join();
  }

  /// Returns when the job is done.
  void run(const std::function<void()>& job) {
    job_ = &job;
    sem_post(&given_);
    sem_wait(&done_);
  }

 private:
  // std::binary_semaphore shares a few futexes among all, so that each release would wake a crowd.
  sem_t given_{};
  sem_t done_{};
  const std::function<void()>* job_ = nullptr;
  std::thread thread_;
};
