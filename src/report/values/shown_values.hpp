#pragma once

#include "report/json_writer.hpp"
#include "report/report.hpp"

// Which values a report shows, and how they are printed. Signal-safe if the resolver is.

namespace unspool::report {

/// The values of a call of the frame at `index`, in threads that have the same stack. There are
/// none for the system's own code, unless its thread has crashed. Valid until the next call.
Result<std::span<const resolve::Value>> values_of(const Report& report, resolve::Resolver& resolver,
                                                  std::span<const Thread* const> threads,
                                                  size_t index, const resolve::ShownCall& shown);

/// Reads all that a printer may ask for of a thread, and drops it.
void read_all_values(const Report& report, resolve::Resolver& resolver, const Thread& thread);

/// Prints the lines under a frame's.
void print_values(Writer& out, std::span<const resolve::Value> values);
void print_values(JsonObject& call, std::span<const resolve::Value> values);

/// Prints the lines with a thread's general registers, if it has them.
void print_registers(Writer& out, const Report& report, resolve::Resolver& resolver,
                     const Thread& thread);

/// Prints all that values would be read from later.
void print_saved_stack(JsonObject& object, const Thread& thread);

}  // namespace unspool::report
