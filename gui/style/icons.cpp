#include "gui/style/icons.h"

#include <QPainter>
#include <QPixmapCache>

namespace coreshield {

QIcon applicationIcon() {
    return QIcon(QStringLiteral(":/org.coreshield.CoreShield.svg"));
}

void paintSymbol(QPainter& painter, const QRect& area, const char* name, const QColor& color) {
    const QSize pixels = area.size() * painter.device()->devicePixelRatioF();
    const QString file = QStringLiteral(":/icons/%1.svg").arg(QLatin1String(name));
    const QString key = file + color.name() + QString::number(pixels.width());
    QPixmap symbol;
    if (!QPixmapCache::find(key, &symbol)) {
        symbol = QPixmap(pixels);
        symbol.fill(Qt::transparent);
        QPainter stencil(&symbol);
        QIcon(file).paint(&stencil, symbol.rect());
        stencil.setCompositionMode(QPainter::CompositionMode_SourceIn);
        stencil.fillRect(symbol.rect(), color);
        stencil.end();
        QPixmapCache::insert(key, symbol);
    }
    painter.drawPixmap(area, symbol);
}

} // namespace coreshield
