#include "unwind/jit/regions.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "unwind/tables/memory_tables.hpp"

namespace unspool::unwind {
namespace {

using dwarf::RuleKind;

/// Has the layout of `unw_dyn_op_t`.
struct Operation {
  enum class Tag : int8_t {
    stop,
    save_register,
    spill_at_fp,
    spill_at_sp,
    add,
    pop_frames,
    label_state,
    copy_state,
  };

  Tag tag;
  int8_t predicate;
  int16_t column;
  int32_t when;
  int64_t value;
};

/// Has the layout of `unw_dyn_region_info_t`, up to its operations.
struct Region {
  Address next;
  int32_t instruction_count;
  uint32_t operation_count;
};

using Tag = Operation::Tag;

constexpr Error bad_operation{ErrorKind::malformed, "invalid operation in a registered region"};
constexpr Error too_many{ErrorKind::too_large, "a registered procedure has too many operations"};

class Interpreter {
 public:
  Interpreter(const arch::Architecture& architecture, process::Memory& memory, Address first_region,
              AddressRange procedure, dwarf::Row& row)
      : architecture_(architecture),
        memory_(memory),
        first_region_(first_region),
        procedure_(procedure),
        row_(row) {}

  Status run_to(Address address) {
    row_ = {.range = {address, procedure_.end},
            .return_address_slot = architecture_.return_address};
    target_ = instructions_before(address);
    return run(std::nullopt, 0);
  }

 private:
  static constexpr unsigned max_copy_depth = 8;

  /// Operations come in any order. Of one instruction's, a move of sp counts first.
  using Order = std::tuple<int64_t, bool, uint32_t>;

  int64_t instructions_before(Address address) const {
    return static_cast<int64_t>((address - procedure_.start) >>
                                architecture_.instruction_alignment_bits);
  }

  void end_row_at(int64_t instruction) {
    const uint64_t size = static_cast<uint64_t>(instruction)
                          << architecture_.instruction_alignment_bits;
    row_.range.end = procedure_.start + std::min(size, row_.range.end - procedure_.start);
  }

  void enter_procedure() {
    const bool pushed = !architecture_.has_link_register();
    row_.kinds.fill(RuleKind::same_value);
    row_.cfa_column = architecture_.sp;
    row_.cfa_offset = sp_to_cfa_ = pushed ? 8 : 0;
    if (pushed) static_cast<void>(set_rule(architecture_.pc, RuleKind::offset, -8));
  }

  /// Runs from the procedure's entry to the target, or else to where `label` is set.
  Status run(std::optional<int64_t> label, unsigned depth) {
    enter_procedure();
    int64_t start = 0;
    for (Address place = first_region_; place != 0;) {
      if (--reads_left_ <= 0) return too_many;
      UNSPOOL_TRY(region, read_value<Region>(memory_, place));
      if (region.instruction_count < 0) {
        start = instructions_before(procedure_.end) + region.instruction_count;
      }
      if (start > target_) {
        end_row_at(start);
        break;
      }
      for (Order done{INT64_MIN, false, 0};;) {
        UNSPOOL_TRY(operation, next_operation(place, region.operation_count, done));
        if (operation.tag == Tag::stop) break;
        if (operation.tag == Tag::label_state && operation.value == label) return {};
        if (const int64_t instruction = start + std::get<0>(done); instruction >= target_) {
          end_row_at(instruction + 1);
          break;
        }
        if (operation.tag != Tag::copy_state) {
          UNSPOOL_CHECK(apply(operation));
        } else {
          UNSPOOL_CHECK(depth < max_copy_depth ? run(operation.value, depth + 1) : bad_operation);
        }
      }
      start += std::abs(int64_t{region.instruction_count});
      place = region.next;
    }
    return label ? bad_operation : Status();
  }

  /// The first operation after `done`, to which that is moved; `Tag::stop` if there is none.
  Result<Operation> next_operation(Address region, uint32_t count, Order& done) {
    Operation next{};
    Order first{INT64_MAX, false, 0};
    for (uint32_t index = 0; index < count; ++index) {
      if (--reads_left_ <= 0) return too_many;
      UNSPOOL_TRY(operation, read_value<Operation>(
                                 memory_, region + sizeof(Region) + index * sizeof(Operation)));
      if (operation.tag == Tag::stop) break;
      const bool at_start = operation.tag == Tag::label_state || operation.tag == Tag::copy_state;
      const Order order{at_start ? -1 : operation.when, operation.tag != Tag::add, index};
      if (order <= done || order >= first) continue;
      first = order;
      next = operation;
    }
    done = first;
    return next;
  }

  Status set_rule(int16_t column, RuleKind kind, int64_t operand) {
    if (column < 0 || !std::in_range<int32_t>(operand)) return bad_operation;
    if (const std::optional<uint8_t> slot = dwarf::slot_of_column(static_cast<uint64_t>(column))) {
      row_.kinds[*slot] = kind;
      row_.operands[*slot] = static_cast<int32_t>(operand);
    }
    return {};
  }

  Status apply(const Operation& operation) {
    const int64_t value = operation.value;
    if (operation.tag == Tag::label_state) return {};
    if (!std::in_range<int32_t>(value)) return bad_operation;
    switch (operation.tag) {
      case Tag::add:
        if (operation.column == architecture_.sp) sp_to_cfa_ -= value;
        if (std::cmp_equal(operation.column, row_.cfa_column)) row_.cfa_offset -= value;
        return {};
      case Tag::save_register:
        if (operation.column != architecture_.sp) {
          return set_rule(operation.column, RuleKind::in_register, value);
        }
        // A copy of sp is a frame pointer.
        row_.cfa_column = static_cast<uint32_t>(value);
        row_.cfa_offset = sp_to_cfa_;
        return {};
      case Tag::spill_at_sp:
        return set_rule(operation.column, RuleKind::offset, value - sp_to_cfa_);
      case Tag::spill_at_fp:
        if (row_.cfa_column == architecture_.sp) return bad_operation;
        return set_rule(operation.column, RuleKind::offset, value - row_.cfa_offset);
      case Tag::pop_frames:
        enter_procedure();
        return {};
      default:
        return bad_operation;
    }
  }

  const arch::Architecture& architecture_;
  process::Memory& memory_;
  Address first_region_;
  AddressRange procedure_;
  dwarf::Row& row_;
  /// The number of the instruction that has yet to run.
  int64_t target_ = 0;
  int64_t sp_to_cfa_ = 0;
  int reads_left_ = 1 << 20;
};

}  // namespace

Status row_from_regions(const arch::Architecture& architecture, process::Memory& memory,
                        Address first_region, AddressRange procedure, Address address,
                        dwarf::Row& row) {
  if (procedure.size() > INT32_MAX) return bad_operation;
  return Interpreter(architecture, memory, first_region, procedure, row).run_to(address);
}

}  // namespace unspool::unwind
