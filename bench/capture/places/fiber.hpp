#pragma once

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <span>
#include <utility>

inline constexpr size_t fiber_stack_size = size_t{64} << 10;

/// A stack above a guard page, which lasts as long as the process.
inline std::span<char> map_stack() {
  const auto guard = static_cast<size_t>(getpagesize());
  void* start = mmap(nullptr, guard + fiber_stack_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (start == MAP_FAILED || mprotect(start, guard, PROT_NONE) != 0) {
    std::perror("cannot map a stack");
    std::exit(1);
  }
  return {static_cast<char*>(start) + guard, fiber_stack_size};
}

/// Made by makecontext. It calls its body again and again, which must yield.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body) : body_(std::move(body)) {
    getcontext(&context_);
    context_.uc_stack = {.ss_sp = stack_.data(), .ss_size = stack_.size()};
    makecontext(&context_, repeat_body, 0);
  }
  Fiber(const Fiber&) = delete;

  std::span<char> stack() const { return stack_; }

  void resume() {
    running_ = this;
    swapcontext(&resumer_, &context_);
  }

  static void yield() { swapcontext(&running_->context_, &resumer_); }

 private:
  static void repeat_body() {
    for (;;) running_->body_();
  }

  static inline Fiber* running_ = nullptr;
  static inline ucontext_t resumer_;
  std::function<void()> body_;
  std::span<char> stack_ = map_stack();
  ucontext_t context_{};
};

/// The same, made by Boost.Context.
class BoostFiber {
 public:
  explicit BoostFiber(std::function<void()> body)
      : other_side_(std::allocator_arg, boost::context::protected_fixedsize_stack(fiber_stack_size),
                    [this, repeated = std::move(body)](Context&& resumer) -> Context {
                      other_side_ = std::move(resumer);
                      for (;;) repeated();
                    }) {}
  BoostFiber(const BoostFiber&) = delete;

  void resume() {
    running_ = this;
    switch_sides();
  }

  static void yield() { running_->switch_sides(); }

 private:
  using Context = boost::context::fiber;

  void switch_sides() { other_side_ = std::move(other_side_).resume(); }

  static inline BoostFiber* running_ = nullptr;
  /// The fiber while it waits, and its resumer while it runs.
  Context other_side_;
};
