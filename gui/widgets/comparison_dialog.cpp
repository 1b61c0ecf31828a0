#include "gui/widgets/comparison_dialog.h"

#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/card.h"
#include "gui/widgets/exporting.h"
#include "gui/widgets/figure_grid.h"
#include "recording/report/report.h"

#include <QCoreApplication>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>
#include <ranges>

namespace coreshield {
namespace {

Card* gridCard(const char* name, const html::Rows& rows) {
    constexpr int mostRows = 11;
    QList<QStringList> cells;
    auto* grid = new FigureGrid(name);
    for (const auto& row : rows | std::views::take(mostRows)) {
        cells << qtList(row);
        cells.last()[0] = grid->fontMetrics().elidedText(
            cells.last()[0], Qt::ElideRight, 30 * grid->fontMetrics().averageCharWidth());
    }
    grid->setRows(cells);
    auto* card = new Card({}, {grid});
    if (rows.size() > mostRows) {
        card->add({theme::label(
            theme::Text::Secondary,
            QCoreApplication::translate("ComparisonDialog", "The exported page has %1 more rows.")
                .arg(rows.size() - mostRows))});
    }
    card->body().addStretch();
    return card;
}

} // namespace

ComparisonDialog::Content ComparisonDialog::Content::of(const recording::Digest& one,
                                                        const recording::Digest& other) {
    return {tr("Before: %1, %2\nAfter: %3, %4")
                .arg(qt(one.name()), qt(report::coverageOf(one)), qt(other.name()),
                     qt(report::coverageOf(other))),
            report::Comparison::of(one, other), report::pageOf(one, other),
            one.recording.access() & other.recording.access()};
}

ComparisonDialog::ComparisonDialog(const Content& content, QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Before and after"));
    setAttribute(Qt::WA_DeleteOnClose);
    auto* banner = new Banner("", theme::caution);
    QBoxLayout* cards = theme::row({gridCard("compared", content.comparison.figureRows())});
    auto* byCause = new QVBoxLayout;
    if (!content.comparison.misses.empty()) {
        byCause->addWidget(gridCard("compared-misses", content.comparison.missRows()));
    }
    if (!content.comparison.causes.empty()) {
        byCause->addWidget(gridCard("compared-causes", content.comparison.causeRows()));
    }
    cards->addLayout(byCause);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons->addButton(tr("&Export…"), QDialogButtonBox::ActionRole), &QPushButton::clicked,
            this, [this, page = content.page, access = content.access] {
                saveAs(this, "comparison",
                       {{tr("Web page"), "html", [&] { return QByteArray::fromStdString(page); }}},
                       access);
            });
    theme::add(new QVBoxLayout(this),
               {theme::paragraph(theme::Text::Body, content.names), banner, {cards, 1}, buttons})
        ->setSpacing(theme::spacing);
    banner->setNotice(qtList(content.comparison.caveats).join(u'\n'));
}

} // namespace coreshield
