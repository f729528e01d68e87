# Draws lines of "CASE BYTES LEAD" as an SVG plot with logarithmic axes.
function x(bytes) { return 60 + 20 * log(bytes) / log(2) }
function y(lead) { return 250 - 55 * log(lead < 0.5 ? 0.5 : lead > 16 ? 16 : lead) / log(2) }
function label(at_x, at_y, anchor, colour, text) {
    printf "<text x='%d' y='%d' text-anchor='%s' fill='%s'>%s</text>\n", at_x, at_y, anchor, colour, text
}

!($1 in points) { order[++count] = $1 }
{ points[$1] = points[$1] sprintf("%.0f,%.0f ", x($2), y($3)) }

END {
    print "<svg xmlns='http://www.w3.org/2000/svg' width='770' height='350' font-family='sans-serif' font-size='12'>"
    print "<rect width='770' height='350' fill='white'/>"
    label(60, 16, "start", "black", "UCX's time over Weft's, by message size (above 1x, Weft is faster)")
    for (lead = 0.5; lead <= 16; lead *= 2) {
        printf "<path d='M60 %d H580' stroke='%s'/>\n", y(lead), lead == 1 ? "black" : "#ddd"
        label(54, y(lead) + 4, "end", "black", lead "x")
    }
    split("1 B,16 B,256 B,4 KiB,64 KiB,1 MiB,16 MiB", ticks, ",")
    for (i = 1; i in ticks; i++)
        label(x(16 ^ (i - 1)), 325, "middle", "black", ticks[i])
    for (i = 1; i <= count; i++) {
        colour = sprintf("hsl(%d,70%%,%d%%)", 360 * i / count, i % 2 ? 35 : 52)
        printf "<polyline points='%s' fill='none' stroke='%s' stroke-width='1.5'/>\n", points[order[i]], colour
        label(600, 24 + 20 * i, "start", colour, order[i])
    }
    print "</svg>"
}
