#pragma once

#include <deque>
#include <vector>

#include "symbolize/binary.hpp"

namespace unspool::tools {

/// Works out where a binary was loaded from addresses that are known to lie in its code. It is
/// loaded at whole pages, so an address has one reading for each page of code, and each frame rules
/// out most of them. Processes are told apart by their addresses, which the kernel picks at random.
class LoadBiases {
 public:
  /// What a frame says of its address.
  struct Clue {
    FunctionRef<bool(FileAddress)> fits;
    /// Whether `fits` asks for a call before the address, and whether for a function's name.
    bool checks_call = false;
    bool checks_name = false;
  };

  struct Answer {
    /// False if no reading is left, so that the binary is another build.
    bool is_possible = false;
    /// Empty while there are several, or while another build could as well have one left by chance.
    std::optional<FileAddress> address;
  };

  Answer locate(symbolize::Binary& binary, Address address, const Clue& clue);
  /// For an address that has been located, once later ones have settled it.
  std::optional<FileAddress> settled_place(const symbolize::Binary& binary, Address address) const;

 private:
  /// For one binary in one process.
  struct Search {
    const symbolize::Binary* binary = nullptr;
    /// Where its code may be.
    AddressRange reach;
    std::vector<uint64_t> biases;
    /// How many of them would be left of another build.
    size_t left_by_chance = 0;
    /// The return addresses that have lowered that number. A recursion's say nothing new.
    std::vector<Address> counted;
    bool is_settled = false;

    bool covers(const symbolize::Binary& other, Address address) const {
      return binary == &other && reach.contains(address);
    }
  };

  Search& search_for(symbolize::Binary& binary, Address address);

  std::deque<Search> searches_;
};

}  // namespace unspool::tools
