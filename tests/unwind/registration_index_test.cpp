#include "unwind/jit/registration_index.hpp"

#include <gmock/gmock.h>

#include <vector>

#include "unwind/literal_memory.hpp"

namespace unspool::unwind {
namespace {

using namespace ::testing;

class RegistrationIndexTest : public Test {
 protected:
  static constexpr Address list = 0x100;
  static constexpr Address place(size_t number) { return 0x1000 + number * 0x100; }

  /// The last registration leads to `tail`.
  void store(uint32_t generation, const std::vector<AddressRange>& code, Address tail = 0) {
    memory.store(list, RegistrationList{.generation = generation, .first = place(0)});
    for (size_t number = 0; number < code.size(); ++number) {
      const Address next = number + 1 == code.size() ? tail : place(number + 1);
      memory.store(place(number), Registration{.next = next, .range = code[number]});
    }
  }

  /// The start of each registration that is offered to a visitor who answers `answer`.
  std::vector<Address> offered(Address address, Status answer = {}) {
    std::vector<Address> starts;
    const Status status = index.find(memory, list, address, [&](const Registration& found) {
      starts.push_back(found.range.start);
      return answer;
    });
    EXPECT_EQ(is_not_found(status), starts.empty() || is_not_found(answer));
    return starts;
  }

  testing::LiteralMemory memory;
  RegistrationIndex index;
};

TEST_F(RegistrationIndexTest, OverlapsAreOfferedInnermostFirst) {
  store(1, {{500, 600}, {100, 900}, {200, 300}});
  EXPECT_THAT(offered(500), ElementsAre(500));
  EXPECT_THAT(offered(599, dwarf::no_fde), ElementsAre(500, 100));
  EXPECT_THAT(offered(599, out_of_memory), ElementsAre(500));
  EXPECT_THAT(offered(600), ElementsAre(100));
  EXPECT_THAT(offered(99), IsEmpty());
  EXPECT_THAT(offered(900), IsEmpty());
}

TEST_F(RegistrationIndexTest, TheListIsReadOnceForEachGeneration) {
  std::vector<AddressRange> code;
  for (Address start = 100; start <= 10000; start += 100) code.push_back({start, start + 50});
  store(1, code);
  EXPECT_THAT(offered(100), ElementsAre(100));
  memory.reads = 0;
  EXPECT_THAT(offered(10000), ElementsAre(10000));
  EXPECT_LE(memory.reads, 4U);

  code.back() = {60, 70};
  store(1, code);
  EXPECT_THAT(offered(10000), IsEmpty());
  EXPECT_THAT(offered(60), IsEmpty());
  store(2, code);
  EXPECT_THAT(offered(60), ElementsAre(60));
}

TEST_F(RegistrationIndexTest, ADamagedListServesAsFarAsItGoes) {
  EXPECT_THAT(offered(300), IsEmpty());
  store(1, {{100, 200}, {200, 300}, {300, 400}}, place(1));
  EXPECT_THAT(offered(300), ElementsAre(300));
  EXPECT_LT(memory.reads, 40U);
  store(2, {{500, 600}}, 0xdead0000);
  EXPECT_THAT(offered(500), ElementsAre(500));
}

}  // namespace
}  // namespace unspool::unwind
