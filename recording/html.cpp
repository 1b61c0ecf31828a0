#include "recording/html.h"

#include <fmt/format.h>

namespace coreshield::html {
namespace {

/// Earlier pages are recognized by this, so it stays as it is.
constexpr const char* opening = "<!DOCTYPE html>\n<html><head><meta charset='utf-8'/>"
                                "<meta name='viewport' content='width=device-width'/>\n"
                                "<meta http-equiv='Content-Security-Policy' "
                                "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n";

constexpr const char* style = R"(
:root { color-scheme: light dark; --line: #8884; --measured: #d55e00; --estimated: #56b4e9 }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 54em; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: 0 } h2 { font-size: 1.15em; margin-top: 1.8em } small { opacity: .75 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3em .6em; border-bottom: 1px solid var(--line); text-align: right }
th:first-child { text-align: left; font-weight: normal; white-space: pre-wrap; overflow-wrap: anywhere }
tr:first-child th { font-weight: bold }
td { white-space: nowrap } dt, h3 { font-size: 1em; font-weight: bold; margin: 1em 0 0 } dd { margin: 0 }
aside { margin: 1em 0; padding: .5em .8em; border-left: 4px solid #e69f00; background: #e69f0022 }
body { overflow-wrap: break-word } .first { fill: #0072b2 } .second { fill: #d55e00 }
svg { width: 100%; font-size: 14px; fill: currentColor } line { stroke: var(--line) }
polyline { fill: none; stroke: #009e73; stroke-width: 2; stroke-linejoin: round }
)";

} // namespace

std::string escaped(std::string_view text) {
    std::string html;
    for (const char each : text) {
        const bool special = std::string_view("&<>\"'").find(each) != std::string_view::npos;
        html += special ? fmt::format("&#{};", int{each}) : std::string(1, each);
    }
    return html;
}

std::string element(const char* name, std::string_view text) {
    return fmt::format("<{0}>{1}</{0}>\n", name, escaped(text));
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                       escaped(text));
}

std::string figure(const std::string& title, double height, const std::string& drawing) {
    return fmt::format("{}<svg role='img' aria-label='{}' viewBox='0 0 {} {}'>\n{}</svg>\n",
                       element("h2", title), escaped(title), chartWidth, height, drawing);
}

std::string table(const Rows& rows) {
    std::string html = "<table>\n";
    for (const auto& row : rows) {
        html += "<tr>";
        for (const std::string& cell : row) {
            html += element(&row == rows.data() || &cell == row.data() ? "th" : "td", cell);
        }
        html += "</tr>";
    }
    return html + "</table>\n";
}

bool isPageTitled(std::string_view content, std::string_view text) {
    return content.starts_with(fmt::format("{}<title>{}", opening, escaped(text)));
}

std::string page(const std::string& title, const std::string& content) {
    return fmt::format("{}{}<style>{}</style></head><body>\n{}{}</body></html>\n", opening,
                       element("title", title), style, element("h1", title), content);
}

} // namespace coreshield::html
