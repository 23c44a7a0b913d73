#include "unwind/jit/libgcc_frames.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/loop_check.hpp"
#include "unwind/jit/frame_section.hpp"

namespace unspool::unwind {
namespace {

/// libgcc's record of one registration.
struct Object {
  static constexpr uint64_t is_sorted = 1;
  static constexpr uint64_t is_array = 2;

  Address lowest_code;
  Address bases[2];
  /// Of the section, or of an array of sections that ends with null. Once the object is sorted, it
  /// points to a word that has that address.
  Address tables;
  uint64_t flags;
  Address next;
};

struct TreeNode {
  enum class Kind : uint32_t { inner, leaf };

  uint64_t lock;
  uint32_t count;
  Kind kind;
  /// An inner node has pairs that end with a child, and a leaf triples that end with an object.
  Address words[30];
};

constexpr size_t max_tree_depth = 16;
/// Keeps numbers such as counts and flags from costing a read.
constexpr Address lowest_pointer = 0x10000;

}  // namespace

bool LibgccFrames::take_node() {
  if (nodes_left_ == 0) return false;
  --nodes_left_;
  return true;
}

bool LibgccFrames::add_section(RecordReader& records, Address start) {
  using Kind = dwarf::EntryHeader::Kind;
  constexpr int most_leading_cies = 8;
  Address record = start;
  for (int count = 0; count <= most_leading_cies; ++count) {
    const Result<dwarf::EntryHeader> header = records.header_at(record);
    if (!header || header->kind == Kind::terminator) return header && count != 0;
    if (header->kind == Kind::fde) {
      const Result<dwarf::Fde> fde = records.fde_at(record);
      return fde && sections_.push_back({start, fde->range});
    }
    record += header->total_size;
  }
  return false;
}

Address LibgccFrames::add_object(RecordReader& records, Address object) {
  process::Memory& memory = records.memory();
  Object fields{};
  if (!take_node() || !memory.read_into(object, fields)) return 0;
  Address tables = fields.tables;
  if ((fields.flags & Object::is_sorted) != 0 && !memory.read_word(tables, tables)) return 0;
  if (tables < lowest_pointer) return 0;
  if ((fields.flags & Object::is_array) == 0) {
    // The list goes on past one whose tables have been freed.
    add_section(records, tables);
    return fields.next;
  }
  for (Address section = 0; take_node() && memory.read_word(tables, section) && section != 0 &&
                            add_section(records, section);) {
    tables += sizeof section;
  }
  return fields.next;
}

void LibgccFrames::add_tree(RecordReader& records, Address node, size_t depth) {
  TreeNode fields{};
  if (depth == max_tree_depth || !take_node() || !records.memory().read_into(node, fields)) return;
  const bool is_leaf = fields.kind == TreeNode::Kind::leaf;
  const size_t stride = is_leaf ? 3 : 2;
  if ((!is_leaf && fields.kind != TreeNode::Kind::inner) ||
      fields.count > std::size(fields.words) / stride)
    return;
  for (size_t index = 1; index <= fields.count; ++index) {
    const Address pointer = fields.words[index * stride - 1];
    if (is_leaf) {
      add_object(records, pointer);
    } else {
      add_tree(records, pointer, depth + 1);
    }
  }
}

void LibgccFrames::read(RecordReader& records, std::span<const AddressRange> variables) {
  sections_.clear();
  nodes_left_ = max_nodes;
  for (const AddressRange range : variables) {
    for (Address place = range.start, head = 0; range.contains(place, sizeof head);
         place += sizeof head) {
      if (!records.memory().read_word(place, head) || head < lowest_pointer) continue;
      add_tree(records, head, 0);
      for (LoopCheck objects; head != 0 && objects.pass(head);) head = add_object(records, head);
    }
  }
  std::ranges::sort(sections_, {}, &Section::start);
  const auto is_same = [](const Section& a, const Section& b) { return a.start == b.start; };
  sections_.truncate(static_cast<size_t>(std::unique(sections_.begin(), sections_.end(), is_same) -
                                         sections_.begin()));

  const uint64_t hash =
      mix(0, {reinterpret_cast<const uint8_t*>(sections_.begin()), sections_.span().size_bytes()});
  if (hash == sections_hash_) return;
  functions_.clear();
  Address read_up_to = 0;
  for (const Section& section : sections_) {
    // JITs that were written for LLVM's libunwind register each FDE of a section by itself.
    if (section.start <= read_up_to || functions_.size() >= max_functions) continue;
    for_each_function(records, section.start, [&](Address fde, AddressRange code) {
      read_up_to = fde;
      if (functions_.size() < max_functions)
        static_cast<void>(functions_.push_back({code.start, fde}));
    });
  }
  std::ranges::sort(functions_, {}, &Function::start);
  sections_hash_ = hash;
}

Result<dwarf::Fde> LibgccFrames::find(RecordReader& records, Address address) const {
  const Function* after = std::ranges::upper_bound(functions_, address, {}, &Function::start);
  if (after == functions_.begin()) return dwarf::no_fde;
  const Result<dwarf::Fde> fde = records.fde_at(after[-1].fde);
  return fde && fde->range.contains(address) ? fde : dwarf::no_fde;
}

}  // namespace unspool::unwind
