"""The two scrolling parts of a widget, which let it fit any screen."""

from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import (
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QFrame,
    QScrollArea,
    QScrollBar,
    QSizePolicy,
    QWidget,
)

MESSAGE_LINES, MESSAGE_MARGIN = 3, 4
LEAST_WIDTH, LEAST_HEIGHT = 340, 50
COMBO_CHARACTERS = 8


class _Area(QScrollArea):
    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidgetResizable(True)
        content.layout().addStretch()
        self.setWidget(content)


class ControlArea(_Area):
    """As tall as its controls, or as the dock allows."""

    def __init__(self, content: QWidget) -> None:
        super().__init__(content)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        for control in content.findChildren((QComboBox, QAbstractSlider, QAbstractSpinBox)):
            if not isinstance(control, QScrollBar):
                control.installEventFilter(self)
            if isinstance(control, QComboBox):  # or a long layer name would widen the dock
                control.setSizeAdjustPolicy(
                    QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
                )
                control.setMinimumContentsLength(COMBO_CHARACTERS)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self.widget():
            if event.type() == QEvent.Type.LayoutRequest:
                self.updateGeometry()
        elif event.type() == QEvent.Type.Wheel and watched.parent() is not self:
            event.ignore()  # scrolling past a slider must not move it
            return True
        return super().eventFilter(watched, event)

    def sizeHint(self) -> QSize:
        return QSize(self.minimumSizeHint().width(), self.widget().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        width = (
            self.widget().minimumSizeHint().width() + self.verticalScrollBar().sizeHint().width()
        )
        return QSize(max(width, LEAST_WIDTH), LEAST_HEIGHT)


class MessageArea(_Area):
    """Its size does not depend on what it says, so a message never moves a button."""

    def sizeHint(self) -> QSize:
        return QSize(0, MESSAGE_LINES * self.fontMetrics().lineSpacing() + MESSAGE_MARGIN)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()
