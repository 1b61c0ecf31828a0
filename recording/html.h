// The parts of a self-contained HTML page. Whatever is called `text` is escaped; `content` is not.
#pragma once

#include <string>
#include <vector>

namespace coreshield::html {

inline constexpr double chartWidth = 860;

using Rows = std::vector<std::vector<std::string>>;

std::string escaped(std::string_view text);
std::string element(const char* name, std::string_view text);
/// The first row has the headings, and the first column the labels.
std::string table(const Rows& rows);
/// In a drawing.
std::string label(double x, double y, const char* anchor, std::string_view text);
/// A heading, and a drawing of the width above.
std::string figure(const std::string& title, double height, const std::string& drawing);
/// Whether `content` begins as a page() does whose title begins with `text`.
bool isPageTitled(std::string_view content, std::string_view text);
/// It runs no script, and fetches nothing.
std::string page(const std::string& title, const std::string& content);

} // namespace coreshield::html
