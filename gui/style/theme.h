// Colours and type. Surfaces and text come from the palette when they are painted, so that they
// follow a change between light and dark.
#pragma once

#include "model/miss.h"

#include <QColor>
#include <array>

class QAbstractButton;
class QLabel;
class QPainter;
class QPalette;
class QPen;
class QRectF;
class QPushButton;
class QWidget;

namespace coreshield::theme {

// The Okabe-Ito colours, which stay distinct under the common kinds of colour blindness. No colour
// stands alone: each has a word or a shape beside it.
inline constexpr QColor workload{0x00, 0x9e, 0x73};
inline constexpr QColor otherTasks{0xd5, 0x5e, 0x00};
inline constexpr QColor hardIrqs{0x00, 0x72, 0xb2};
inline constexpr QColor softIrqs{0xcc, 0x79, 0xa7};
inline constexpr QColor nmis{0x56, 0xb4, 0xe9};
inline constexpr QColor offline{0x66, 0x66, 0x66};
inline constexpr QColor caution{0xe6, 0x9f, 0x00};

/// Between cards.
inline constexpr int spacing = 10;

QPalette palette(bool dark);
bool isDark(const QPalette& palette);
/// `share` of the way from `from` to `to`.
QColor blend(const QColor& from, const QColor& to, float share);
/// The card's background, with `share` of `color` in it.
QColor tint(const QPalette& palette, const QColor& color, float share);
QColor secondaryText(const QPalette& palette);
QColor hairline(const QPalette& palette);
/// For up to four lines of one kind of cause, which keep its hue.
QPen linePen(const QPalette& palette, const QColor& color, std::size_t place);

/// The time that a workload owned, as the ground of a chart.
QColor ownedColor();
QColor colorOf(CauseKind kind);
QColor colorOf(const Delay& part);
/// Fills an area so that its kind shows without colour too.
void fillAs(QPainter& painter, const QRectF& area, CauseKind kind);

enum class Text { Body, Secondary, Heading, Title, Figure };

// A `name` is the object name, for tests and for the remembered layout.

/// A label that never takes its text for markup.
QLabel* label(Text style, const QString& text = {}, const QString& name = {});
/// One that wraps, and that a long word cannot make wider.
QLabel* paragraph(Text style, const QString& text = {}, const QString& name = {});
QPushButton* button(const QString& name, const QString& text, const QString& toolTip = {});
void identify(QWidget* widget, const QString& name, const QString& accessibleName,
              const QString& toolTip = {});
/// Gives it the accent colour, as the thing to do next.
void makePrimary(QAbstractButton& button, bool primary = true);
/// A window is not roomy if it is as small as a projector's at scale factor 2.
using Fit = std::function<void(bool isRoomy)>;
void onRoomChange(QWidget* widget, const Fit& fit);
void showOnlyIfRoomy(QWidget* widget);
/// Calls those of everything in `window`, if its room has changed.
void fitToSize(QWidget& window);
/// As setEnabled(), but a control that had the keyboard gets it back, and no other takes a key
/// that was meant for it.
void setAvailable(QWidget& control, bool available);

} // namespace coreshield::theme
