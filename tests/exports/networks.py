"""U-Net and a YOLOv8-style detector, which neither transformers nor torchvision has."""

import torch
from torch import nn
from torch.nn import functional


def convolution(inputs, outputs, kernel=1, stride=1, activation=nn.SiLU):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        activation(),
    )


def two_convolutions(inputs, outputs, activation=nn.SiLU):
    return nn.Sequential(
        convolution(inputs, outputs, 3, activation=activation),
        convolution(outputs, outputs, 3, activation=activation),
    )


class UNet(nn.Module):
    """With `pads`, an upsampled map is padded to its skip's size, so that odd sizes work."""

    def __init__(self, *, pads, widths=(4, 8, 12, 16, 24)):
        super().__init__()
        self.pads = pads
        steps = list(zip((3, *widths), widths, strict=False))
        self.down = nn.ModuleList(two_convolutions(*step, nn.ReLU) for step in steps)
        steps = steps[:0:-1]
        self.up = nn.ModuleList(nn.ConvTranspose2d(wide, thin, 2, 2) for thin, wide in steps)
        self.merge = nn.ModuleList(two_convolutions(2 * thin, thin, nn.ReLU) for thin, _ in steps)
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x):
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = functional.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for up, merge, skip in zip(self.up, self.merge, reversed(skips), strict=True):
            x = up(x)
            if self.pads:
                rows, columns = skip.shape[2] - x.shape[2], skip.shape[3] - x.shape[3]
                top, left = rows // 2, columns // 2
                x = functional.pad(x, (left, columns - left, top, rows - top))
            x = merge(torch.cat([skip, x], 1))
        return self.head(x)


class C2f(nn.Module):
    """Splits the channels, chains bottlenecks on one half, and joins every stage's result."""

    def __init__(self, inputs, outputs, depth=1, *, is_residual=False):
        super().__init__()
        half, self.is_residual = outputs // 2, is_residual
        self.first = convolution(inputs, outputs)
        self.bottlenecks = nn.ModuleList(two_convolutions(half, half) for _ in range(depth))
        self.last = convolution((2 + depth) * half, outputs)

    def forward(self, x):
        parts = list(self.first(x).chunk(2, 1))
        for bottleneck in self.bottlenecks:
            y = bottleneck(parts[-1])
            parts.append(parts[-1] + y if self.is_residual else y)
        return self.last(torch.cat(parts, 1))


class SPPF(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.last = convolution(width, width // 2), convolution(2 * width, width)

    def forward(self, x):
        pools = [self.first(x)]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        return self.last(torch.cat(pools, 1))


class DetectionHead(nn.Module):
    """Each side of a box is a distribution over `BINS` distances from its cell's centre."""

    BINS, STRIDES = 16, (8, 16, 32)

    def __init__(self, widths, classes):
        super().__init__()

        def branches(outputs):
            return nn.ModuleList(
                nn.Sequential(two_convolutions(width, 16), nn.Conv2d(16, outputs, 1))
                for width in widths
            )

        self.classes = classes
        self.boxes, self.scores = branches(4 * self.BINS), branches(classes)
        self.register_buffer("distances", torch.arange(float(self.BINS)).view(1, -1, 1, 1))

    def forward(self, maps):
        batch, predictions, centres, strides = maps[0].shape[0], [], [], []
        for x, box, score, stride in zip(maps, self.boxes, self.scores, self.STRIDES, strict=True):
            both = torch.cat([box(x), score(x)], 1)
            predictions.append(both.view(batch, 4 * self.BINS + self.classes, -1))
            height, width = x.shape[2:]
            rows, columns = (torch.arange(n, dtype=x.dtype) + 0.5 for n in (height, width))
            rows, columns = torch.meshgrid(rows, columns, indexing="ij")
            centres.append(torch.stack([columns, rows], -1).view(-1, 2))
            strides.append(torch.full((height * width, 1), stride, dtype=x.dtype))
        sides, scores = torch.cat(predictions, 2).split((4 * self.BINS, self.classes), 1)
        anchors = sides.shape[2]
        odds = sides.view(batch, 4, self.BINS, anchors).transpose(2, 1).softmax(1)
        before, after = functional.conv2d(odds, self.distances).view(batch, 4, anchors).chunk(2, 1)
        centre = torch.cat(centres).transpose(0, 1).unsqueeze(0)
        near, far = centre - before, centre + after
        boxes = torch.cat([(near + far) / 2, far - near], 1) * torch.cat(strides).transpose(0, 1)
        return torch.cat([boxes, scores.sigmoid()], 1)


class Yolo(nn.Module):
    def __init__(self):
        super().__init__()

        def stage(inputs, outputs, depth):
            block = C2f(outputs, outputs, depth, is_residual=True)
            return nn.Sequential(convolution(inputs, outputs, 3, 2), block)

        self.to_p3 = nn.Sequential(convolution(3, 4, 3, 2), stage(4, 8, 1), stage(8, 16, 2))
        self.to_p4 = stage(16, 24, 2)
        self.to_p5 = nn.Sequential(stage(24, 32, 1), SPPF(32))
        self.up = nn.Upsample(scale_factor=2)
        self.top_down4, self.top_down3 = C2f(32 + 24, 24), C2f(24 + 16, 16)
        self.down3, self.down4 = convolution(16, 16, 3, 2), convolution(24, 24, 3, 2)
        self.bottom_up4, self.bottom_up5 = C2f(16 + 24, 24), C2f(24 + 32, 32)
        self.head = DetectionHead((16, 24, 32), classes=5)

    def forward(self, x):
        p3 = self.to_p3(x)
        p4 = self.to_p4(p3)
        p5 = self.to_p5(p4)
        p4 = self.top_down4(torch.cat([self.up(p5), p4], 1))
        p3 = self.top_down3(torch.cat([self.up(p4), p3], 1))
        p4 = self.bottom_up4(torch.cat([self.down3(p3), p4], 1))
        p5 = self.bottom_up5(torch.cat([self.down4(p4), p5], 1))
        return self.head([p3, p4, p5])
