-- Prints a line for each of tarantool's fibers, its database's among them: the name, and then the
-- last digits of each native frame's address, which are the same in every run.
local fiber = require('fiber')
box.cfg{log = 'log', feedback_enabled = false}
fiber.create(function() fiber.name('sleeps') fiber.sleep(100) end)
fiber.create(function() fiber.name('waits') fiber.cond():wait() end)
fiber.yield()

for _, info in pairs(fiber.info()) do
  local line = info.name
  for _, frame in ipairs(info.backtrace) do
    local digits = frame.C and frame.C:match(' 0x%x+(%x%x%x) ')
    if digits then line = line .. ' 0x' .. digits end
  end
  print(line)
end
os.exit(0)
