// Colours and type. Surfaces and text follow the desktop's palette.
#pragma once

#include <QColor>

class QLabel;
class QPalette;

namespace coreshield::theme {

// The Okabe-Ito colours, which stay distinct under the common kinds of colour blindness.
inline constexpr QColor workload{0x00, 0x9e, 0x73};
inline constexpr QColor otherTasks{0xd5, 0x5e, 0x00};
inline constexpr QColor hardIrqs{0x00, 0x72, 0xb2};
inline constexpr QColor softIrqs{0xcc, 0x79, 0xa7};
inline constexpr QColor nmis{0x56, 0xb4, 0xe9};
inline constexpr QColor caution{0xe6, 0x9f, 0x00};

/// `share` of the way from `from` to `to`.
QColor blend(const QColor& from, const QColor& to, float share);
QColor secondaryText(const QPalette& palette);
QColor hairline(const QPalette& palette);

enum class Text { Body, Secondary, Heading, Title, Figure };

/// A label that never takes its text for markup.
QLabel* label(Text style, const QString& text = {});

} // namespace coreshield::theme
