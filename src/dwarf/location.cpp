#include "dwarf/location.hpp"

#include <algorithm>

#include "dwarf/typed_numbers.hpp"

namespace unspool::dwarf {
namespace {

/// Before DWARF 5, gcc had these operations under codes of its own.
Op standard_form_of(Op op) {
  if (op < Op::gnu_push_tls_address) return op;
  static constexpr std::pair<Op, Op> forms[] = {{Op::gnu_push_tls_address, Op::form_tls_address},
                                                {Op::gnu_implicit_pointer, Op::implicit_pointer},
                                                {Op::gnu_entry_value, Op::entry_value},
                                                {Op::gnu_const_type, Op::const_type},
                                                {Op::gnu_regval_type, Op::regval_type},
                                                {Op::gnu_deref_type, Op::deref_type},
                                                {Op::gnu_convert, Op::convert},
                                                {Op::gnu_reinterpret, Op::reinterpret},
                                                {Op::gnu_addr_index, Op::addrx},
                                                {Op::gnu_const_index, Op::constx}};
  const auto* found = std::ranges::find(forms, op, &std::pair<Op, Op>::first);
  return found != std::end(forms) ? found->second : op;
}

std::optional<uint64_t> read_register_name(Op op, ByteReader& code) {
  if (op == Op::regx) return code.uleb128();
  return among_32_from(Op::reg0, op);
}

class Locator {
 public:
  Locator(Bytes location, LocationInputs& inputs) : inputs_(inputs), machine_(location, reads_) {}

  Contents run() {
    while (!code_.at_end()) {
      const Result<Op> op = machine_.next();
      Status status = op ? execute(standard_form_of(*op)) : op.error();
      if (status && !code_.ok()) status = bad_expression;
      // What has stood in for a lost number may be what was wrong.
      if (!status) return Contents::lost(loss_ ? status.error() : loss_.error());
    }
    return whole_ ? *whole_ : piece();
  }

 private:
  /// Something that cannot be had loses only its own piece, so the program goes on with zero.
  template <class T>
  T or_lose(const Result<T>& result) {
    if (!result && loss_) loss_ = result.error();
    return result.value_or(T());
  }

  Result<uint64_t> load_number(Address address, size_t size) {
    uint64_t number = 0;
    UNSPOOL_CHECK(loss_);
    if (size > sizeof number) return optimized_out;
    UNSPOOL_CHECK(inputs_.read_memory(address, {reinterpret_cast<uint8_t*>(&number), size}));
    return number;
  }

  NumberType read_type(ByteReader& in) {
    const uint64_t offset = in.uleb128();
    return offset == 0 ? NumberType() : or_lose(inputs_.base_type(offset));
  }

  Contents piece() {
    if (!loss_) return Contents::lost(loss_.error());
    if (number_) return Contents::of(*number_);
    if (bytes_) return Contents::of(*bytes_);
    return machine_.depth() != 0 ? Contents::at(machine_.pop()) : Contents();
  }

  void end_piece(uint64_t bits, uint64_t from) {
    constexpr uint64_t all_bits = Contents::capacity * 8;
    bits = std::min(bits, all_bits - bits_done_);
    if (!whole_) whole_.emplace();
    whole_->add_piece(inputs_, piece(), from, bits_done_, bits);
    bits_done_ += bits;
    loss_ = {};
    number_.reset();
    bytes_.reset();
    machine_.clear();
  }

  void push_entry_value(ByteReader argument) {
    const Op op = standard_form_of(Op{argument.u8()});
    const std::optional<uint64_t> column =
        op == Op::regval_type ? argument.uleb128() : read_register_name(op, argument);
    const NumberType type = op == Op::regval_type ? read_type(argument) : NumberType();
    const bool is_register = column && argument.ok() && argument.at_end();
    push_typed(machine_,
               or_lose(is_register ? inputs_.entry_value({ArgumentKey::Kind::in_register, *column})
                                   : optimized_out),
               type);
  }

  /// For the operations that take a number with a type from somewhere.
  void push_with_type(Op op) {
    if (op == Op::const_type) {
      const NumberType type = read_type(code_);
      ByteReader constant = code_.sub_reader(code_.u8());
      return push_typed(machine_, constant.sized(constant.remaining()), type);
    }
    const uint64_t bits = or_lose(op == Op::regval_type ? inputs_.read_register(code_.uleb128())
                                                        : load_number(machine_.pop(), code_.u8()));
    push_typed(machine_, bits, read_type(code_));
  }

  Status execute(Op op) {
    if (const std::optional<uint64_t> column = read_register_name(op, code_)) {
      number_ = or_lose(inputs_.read_register(*column));
      return {};
    }
    switch (op) {
      case Op::piece:
        end_piece(std::min<uint64_t>(code_.uleb128(), Contents::capacity) * 8, 0);
        break;
      case Op::bit_piece: {
        const uint64_t bits = code_.uleb128();
        end_piece(bits, code_.uleb128());
        break;
      }
      case Op::stack_value:
        number_ = machine_.pop();
        break;
      case Op::implicit_value:
        bytes_ = code_.bytes(code_.uleb128());
        break;
      case Op::implicit_pointer:
        code_.u32();
        code_.sleb128();
        [[fallthrough]];
      case Op::gnu_uninit:
        loss_ = optimized_out;
        break;
      case Op::form_tls_address:
        return Error{ErrorKind::unsupported, "thread-local"};
      case Op::addr:
        machine_.push(inputs_.to_process(code_.u64()));
        break;
      case Op::addrx:
        machine_.push(inputs_.to_process(or_lose(inputs_.indexed_constant(code_.uleb128()))));
        break;
      case Op::constx:
        machine_.push(or_lose(inputs_.indexed_constant(code_.uleb128())));
        break;
      case Op::fbreg:
        machine_.push(or_lose(inputs_.frame_base()) + static_cast<uint64_t>(code_.sleb128()));
        break;
      case Op::call_frame_cfa:
        machine_.push(or_lose(inputs_.cfa()));
        break;
      case Op::entry_value:
        push_entry_value(code_.sub_reader(code_.uleb128()));
        break;
      case Op::gnu_parameter_ref:
        machine_.push(or_lose(inputs_.entry_value({ArgumentKey::Kind::removed, code_.u32()})));
        break;
      case Op::const_type:
      case Op::regval_type:
      case Op::deref_type:
        push_with_type(op);
        break;
      case Op::convert:
        return convert_top(machine_, read_type(code_));
      case Op::reinterpret:
        push_typed(machine_, machine_.pop(), read_type(code_));
        break;
      default:
        return execute_typed(machine_, op);
    }
    return {};
  }

  /// How the machine reads a register, and memory.
  struct Reads {
    Result<uint64_t> operator()(uint64_t column) const {
      return locator.or_lose(locator.inputs_.read_register(column));
    }
    Result<uint64_t> operator()(Address address, size_t size) const {
      return locator.or_lose(locator.load_number(address, size));
    }

    Locator& locator;
  };

  LocationInputs& inputs_;
  const Reads read_{*this};
  const ExpressionInputs reads_{read_, read_};
  StackMachine machine_;
  ByteReader& code_ = machine_.code();

  /// These three are of the piece that is being worked out.
  Status loss_;
  std::optional<uint64_t> number_;
  std::optional<Bytes> bytes_;
  std::optional<Contents> whole_;
  uint64_t bits_done_ = 0;
};

}  // namespace

Contents Contents::at(Address address) {
  Contents contents;
  contents.address_ = address;
  return contents;
}

Contents Contents::of(Bytes bytes) {
  Contents contents;
  const size_t size = std::min(bytes.size(), capacity);
  std::copy_n(bytes.begin(), size, contents.bytes_.begin());
  std::fill_n(contents.known_.begin(), size, UINT8_MAX);
  return contents;
}

Contents Contents::of(uint64_t number) {
  return of({reinterpret_cast<const uint8_t*>(&number), sizeof number});
}

Contents Contents::lost(Error reason) {
  Contents contents;
  contents.reason_ = reason;
  return contents;
}

Status Contents::is_known_in_part() const {
  return address_ || !is_all_zero(known_) ? Status() : reason_;
}

Status Contents::read(LocationInputs& inputs, uint64_t offset, std::span<uint8_t> out) const {
  if (address_) return inputs.read_memory(*address_ + offset, out);
  const std::optional<Bytes> known = slice(known_, offset, out.size());
  if (!known || std::ranges::any_of(*known, [](uint8_t bits) { return bits != UINT8_MAX; }))
    return reason_;
  std::copy_n(bytes_.begin() + offset, out.size(), out.begin());
  return {};
}

void Contents::add_piece(LocationInputs& inputs, const Contents& piece, uint64_t from, uint64_t to,
                         uint64_t count) {
  if (piece.reason_.message != optimized_out.message) reason_ = piece.reason_;
  std::array<uint8_t, capacity + 1> buffer{};
  const uint64_t skipped = from % 8;
  const Status status = piece.read(inputs, from / 8, {buffer.data(), (skipped + count + 7) / 8});
  if (!status) {
    if (piece.address_) reason_ = status.error();
    return;
  }
  for (uint64_t bit = skipped; bit < skipped + count; ++bit, ++to) {
    bytes_[to / 8] |= static_cast<uint8_t>((buffer[bit / 8] >> bit % 8 & 1) << to % 8);
    known_[to / 8] |= static_cast<uint8_t>(1 << to % 8);
  }
}

Contents locate(Bytes location, LocationInputs& inputs) { return Locator(location, inputs).run(); }

Result<uint64_t> compute(Bytes expression, LocationInputs& inputs) {
  const Contents contents = locate(expression, inputs);
  uint64_t number = contents.address().value_or(0);
  if (!contents.address())
    UNSPOOL_CHECK(contents.read(inputs, 0, {reinterpret_cast<uint8_t*>(&number), sizeof number}));
  return number;
}

std::optional<uint64_t> register_of(Bytes location) {
  ByteReader code(location);
  const std::optional<uint64_t> column = read_register_name(Op{code.u8()}, code);
  return code.ok() && code.at_end() ? column : std::nullopt;
}

}  // namespace unspool::dwarf
