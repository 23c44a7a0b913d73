#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "arch/registers.hpp"
#include "base/function_ref.hpp"
#include "base/result.hpp"

// What /proc says of this process's threads. Everything here is thread-safe and signal-safe.

namespace unspool::crash {

Status for_each_thread_id(FunctionRef<void(int thread)> visit);

enum class ThreadState : uint8_t { ended, blocks_signal, other };
ThreadState state_of(int thread, int signal);

/// The name of any thread or process, in `buffer`; empty if unknown.
std::string_view name_of(int id, std::span<char> buffer);

/// The stack pointer and program counter, and nothing else, of a thread that sleeps in the kernel.
std::optional<arch::Registers> registers_of_sleeper(int thread);

}  // namespace unspool::crash
