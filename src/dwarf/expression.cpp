#include "dwarf/expression.hpp"

#include "dwarf/stack_machine.hpp"

namespace unspool::dwarf {

Result<uint64_t> evaluate(Bytes expression, const ExpressionInputs& inputs,
                          std::optional<uint64_t> first) {
  StackMachine machine(expression, inputs);
  if (first) machine.push(*first);
  while (!machine.code().at_end()) {
    UNSPOOL_TRY(op, machine.next());
    UNSPOOL_CHECK(machine.execute(op));
  }
  const uint64_t result = machine.pop();
  if (!machine.code().ok()) return bad_expression;
  return result;
}

}  // namespace unspool::dwarf
