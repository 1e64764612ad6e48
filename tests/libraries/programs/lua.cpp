// Lua.

#include <algorithm>
#include <cstring>
#include <lua5.4/lua.hpp>

#include "program.hpp"

namespace suite {
namespace {

lua_Integer evaluate(lua_State* lua, const std::string& script) {
  if (luaL_dostring(lua, script.c_str()) != LUA_OK) return -1;
  const lua_Integer result = lua_tointeger(lua, -1);
  lua_pop(lua, 1);
  return result;
}

std::string keep_scores(Yield& yield, lua_State* lua) {
  luaL_requiref(lua, "table", luaopen_table, 1);
  evaluate(lua, "scores = {} return 0");
  lua_Integer count = 0;
  for (int round = 0; round < rounds; ++round) {
    count += evaluate(lua, "for i = 1, 50 do table.insert(scores, 'p' .. i) end return #scores");
    yield();
  }
  lua_close(lua);
  return text(count);
}

PROGRAM(lua_lasting_state, outside_state) { return keep_scores(yield, luaL_newstate()); }

void* allocate_with_new(void* /*user*/, void* old, std::size_t old_size, std::size_t size) {
  void* block = size == 0 ? nullptr : ::operator new(size, std::nothrow);
  if (size != 0 && block == nullptr) return nullptr;
  if (block != nullptr && old != nullptr) std::memcpy(block, old, std::min(old_size, size));
  ::operator delete(old);
  return block;
}

PROGRAM(lua_hooked_state, hazard_free_if_static) {
  return keep_scores(yield, lua_newstate(allocate_with_new, nullptr));
}

PROGRAM(lua_state_for_each_round, hazard_free) {
  lua_Integer value = 3;
  for (int round = 0; round < rounds; ++round) {
    lua_State* lua = luaL_newstate();
    luaL_openlibs(lua);
    value = evaluate(lua, "return math.max(10, " + std::to_string(value) + " * 7)");
    lua_close(lua);
    yield();
  }
  return text(value);
}

lua_State* interpreter = nullptr;

PROGRAM(lua_global_state, outside_state, [] { interpreter = luaL_newstate(); }) {
  lua_Integer visits = 0;
  for (int round = 0; round < rounds; ++round) {
    visits = evaluate(interpreter, "visits = (visits or 0) + 1 return visits");
    yield();
  }
  return text(visits);
}

}  // namespace
}  // namespace suite
