#pragma once

#include <QIcon>

class QPainter;

namespace coreshield {

QIcon applicationIcon();
/// Paints one of resources/icons in a single colour, as sharp as the screen allows.
void paintSymbol(QPainter& painter, const QRect& area, const char* name, const QColor& color);

} // namespace coreshield
