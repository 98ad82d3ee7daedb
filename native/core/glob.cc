#include "core/glob.h"

#include <optional>
#include <utility>

#include "core/utf8.h"

namespace tfrkit {
namespace {

// Each class of POSIX, as the first and last characters of its ranges.
constexpr std::pair<ByteView, ByteView> kClasses[] = {
    {"[:alnum:]", "09AZaz"},   {"[:alpha:]", "AZaz"},
    {"[:blank:]", "\t\t  "},   {"[:cntrl:]", {"\0\37\177\177", 4}},
    {"[:digit:]", "09"},       {"[:graph:]", "!~"},
    {"[:lower:]", "az"},       {"[:print:]", " ~"},
    {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\r  "},
    {"[:upper:]", "AZ"},       {"[:xdigit:]", "09AFaf"}};

// What is left to read of a pattern or a name.
struct Text {
  ByteView rest;
  bool is_utf8;

  bool Skip(ByteView start) {
    if (rest.substr(0, start.size()) != start) return false;
    rest.remove_prefix(start.size());
    return true;
  }

  // The bytes of UTF-8 sort as their characters do, so none needs decoding.
  ByteView TakeCharacter() {
    size_t size = 1;
    while (is_utf8 && size < rest.size() && (Byte(&rest[size]) & 0xc0) == 0x80) ++size;
    const ByteView character = rest.substr(0, size);
    rest.remove_prefix(size);
    return character;
  }
};

// Takes a class, a range or a character of a set, and tells whether it holds `character`.
bool TakeMember(Text& set, ByteView character) {
  for (const auto& [name, ranges] : kClasses) {
    if (!set.Skip(name)) continue;
    for (size_t i = 0; i < ranges.size(); i += 2) {
      if (ranges.substr(i, 1) <= character && character <= ranges.substr(i + 1, 1)) return true;
    }
    return false;
  }
  const ByteView first = set.TakeCharacter();
  const bool is_range = set.rest.size() > 1 && set.rest[1] != ']' && set.Skip("-");
  const ByteView last = is_range ? set.TakeCharacter() : first;
  return first <= character && character <= last;
}

// Takes nothing, and has no answer, unless a set starts here and is closed.
std::optional<bool> TakeSet(Text& pattern, ByteView character) {
  Text set = pattern;
  if (!set.Skip("[")) return std::nullopt;
  const bool is_negated = set.Skip("!") || set.Skip("^");
  for (bool holds = false; !set.rest.empty();) {
    holds |= TakeMember(set, character);
    if (set.Skip("]")) {
      pattern = set;
      return holds != is_negated;
    }
  }
  return std::nullopt;
}

bool TakeMatch(Text& pattern, ByteView character) {
  if (const std::optional<bool> holds = TakeSet(pattern, character)) return *holds;
  return pattern.Skip("?") || pattern.Skip(character);
}

}  // namespace

bool MatchesGlob(ByteView pattern, ByteView name) {
  const bool is_utf8 = IsUtf8(pattern) && IsUtf8(name);
  Text wanted{pattern, is_utf8}, given{name, is_utf8};
  // Only the last star ever needs to take more.
  Text after_star{}, untaken{};
  for (;;) {
    if (wanted.Skip("*")) {
      if (wanted.rest.empty()) return true;
      after_star = wanted;
      untaken = given;
    } else if (given.rest.empty()) {
      return wanted.rest.empty();
    } else if (!TakeMatch(wanted, given.TakeCharacter())) {
      if (untaken.rest.empty()) return false;
      untaken.TakeCharacter();
      wanted = after_star;
      given = untaken;
    }
  }
}

}  // namespace tfrkit
