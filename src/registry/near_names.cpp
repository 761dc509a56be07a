// The names that a misspelt one may have meant.

#include <algorithm>
#include <cctype>
#include <numeric>

#include "core/format.h"
#include "registry/definition.h"

namespace weft::registry {
namespace {

constexpr size_t most_suggestions = 5;

/// In lower case and without underscores, so that "layernorm" is near both spellings.
std::string folded(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '_') letters.push_back(static_cast<char>(std::tolower(letter)));
  }
  return letters;
}

/// How many letters must be added, dropped, changed, or swapped with a neighbour.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1), above = row, two_above = row;
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

bool is_part(std::string_view part, std::string_view whole) {
  return part.size() >= 3 && whole.find(part) != std::string_view::npos;
}

}  // namespace

std::string suggest(std::string_view wrong, const std::vector<std::string>& names) {
  const std::string target = folded(wrong);
  std::vector<std::pair<size_t, std::string>> near;
  for (const std::string& name : names) {
    const std::string candidate = folded(name);
    const size_t distance = edit_distance(target, candidate);
    if (distance <= (target.size() + 2) / 3 || is_part(target, candidate) ||
        is_part(candidate, target)) {
      near.emplace_back(distance, name);
    }
  }
  if (near.empty()) return {};
  std::ranges::sort(near);
  near.resize(std::min(near.size(), most_suggestions));
  std::vector<std::string> others;
  for (size_t i = 0; i + 1 < near.size(); ++i) others.push_back(near[i].second);
  return "Did you mean " + join(others) + (others.empty() ? "" : " or ") + near.back().second +
         "? ";
}

}  // namespace weft::registry
