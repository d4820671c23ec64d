"""The functions of PDFium that are called for every word or line, without ctypes' checks of arguments.

The checks triple their time. Pass a handle as `pointer(handle)`, and an output with `ctypes.byref`.
"""

import ctypes
from typing import Any

from pypdfium2 import raw


def _unchecked(function: Any, result: Any = ctypes.c_int) -> Any:
    quick: Any = ctypes.cast(function, ctypes.PYFUNCTYPE(result))
    quick.argtypes = None
    return quick


def pointer(handle: Any) -> Any:
    return ctypes.byref(handle.contents)


char_box = _unchecked(raw.FPDFText_GetLooseCharBox)
char_origin = _unchecked(raw.FPDFText_GetCharOrigin)
char_matrix = _unchecked(raw.FPDFText_GetMatrix)
char_font = _unchecked(raw.FPDFText_GetFontInfo)
char_font_size = _unchecked(raw.FPDFText_GetFontSize, ctypes.c_double)
page_object = _unchecked(raw.FPDFPage_GetObject, ctypes.c_void_p)
object_type = _unchecked(raw.FPDFPageObj_GetType)
object_bounds = _unchecked(raw.FPDFPageObj_GetBounds)
