//! Brings the arrays of a data frame into the plain layouts in which Parquet is decoded.
//!
//! Arrow can lay the same values out in many ways, and pandas, Polars and DuckDB each have their favourites. Here all
//! text becomes `Utf8` or `Binary`, all lists become `List`, and dictionaries and runs are written out. The arrays are
//! slices of far larger ones, so nothing outside a slice is ever copied or kept. That rules out Arrow's own `cast`.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    BinaryType, ByteArrayType, ByteViewType, Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type,
    Time32MillisecondType, Time32SecondType,
};
use arrow_array::{
    Array, ArrayRef, BinaryArray, GenericByteArray, GenericByteViewArray, GenericListArray, GenericListViewArray,
    ListArray, MapArray, OffsetSizeTrait, StringArray, StructArray, UInt64Array, downcast_run_array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, TimeUnit};
use arrow_select::take::take;

use super::memory::Form;

type Result<T> = std::result::Result<T, ArrowError>;

const MILLISECONDS_PER_DAY: i64 = 86_400_000;
/// What a value takes beside any text, once it is decoded.
const VALUE_BYTES: usize = 8;

/// The type that [`plain`] gives. Cells take text as bytes, which saves checking it for UTF-8.
pub fn plain_type(data_type: &DataType, form: Form) -> DataType {
    use DataType::*;
    let nullable = |field: &FieldRef| Arc::new(Field::new(field.name(), plain_type(field.data_type(), form), true));
    match data_type {
        Utf8 | LargeUtf8 | Utf8View if form == Form::Typed => Utf8,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => Binary,
        Dictionary(_, entries) => plain_type(entries, form),
        RunEndEncoded(_, values) => plain_type(values.data_type(), form),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            List(nullable(item))
        }
        Struct(fields) => Struct(fields.iter().map(nullable).collect()),
        Map(entry, _) => Map(Arc::new(Field::new(entry.name(), plain_type(entry.data_type(), form), false)), false),
        Date64 => Date32,
        Time32(TimeUnit::Second) => Time32(TimeUnit::Millisecond),
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        other => other.clone(),
    }
}

/// The values of `array` as the type `wanted`, which is the normalized [`plain_type`] of its own.
pub fn plain(array: &ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    Ok(match (array.data_type(), wanted) {
        (Utf8, _) => text(rebased(array.as_string::<i32>())?, wanted)?,
        (LargeUtf8, _) => text(rebased(array.as_string::<i64>())?, wanted)?,
        (Binary, _) => Arc::new(rebased(array.as_binary::<i32>())?),
        (LargeBinary, _) => Arc::new(rebased(array.as_binary::<i64>())?),
        (Utf8View, _) => text(gathered(array.as_string_view()), wanted)?,
        (BinaryView, _) => Arc::new(gathered(array.as_binary_view())),
        (Dictionary(..) | RunEndEncoded(..), _) => plain(&written_out(array)?, wanted)?,
        (_, List(item)) => {
            let (offsets, items) = list_items(array)?;
            let items = plain(&items, item.data_type())?;
            Arc::new(ListArray::try_new(item.clone(), offsets, items, array.nulls().cloned())?)
        }
        (_, Map(entry, _)) => {
            let (offsets, entries) = list_items(array)?;
            let entries = plain(&entries, entry.data_type())?.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, array.nulls().cloned(), false)?)
        }
        (_, Struct(fields)) => {
            let parts = array.as_struct().columns().iter().zip(fields);
            let parts = parts.map(|(part, field)| plain(part, field.data_type())).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, array.nulls().cloned(), array.len())?)
        }
        (Date64, _) => {
            let days = |milliseconds: i64| milliseconds.div_euclid(MILLISECONDS_PER_DAY) as i32;
            Arc::new(array.as_primitive::<Date64Type>().unary::<_, Date32Type>(days))
        }
        (Time32(TimeUnit::Second), _) => {
            let seconds = array.as_primitive::<Time32SecondType>();
            Arc::new(seconds.unary::<_, Time32MillisecondType>(|seconds| seconds.saturating_mul(1000)))
        }
        (Decimal32(..), _) => {
            let wide = array.as_primitive::<Decimal32Type>().unary::<_, Decimal128Type>(i128::from);
            Arc::new(wide.with_data_type(wanted.clone()))
        }
        (Decimal64(..), _) => {
            let wide = array.as_primitive::<Decimal64Type>().unary::<_, Decimal128Type>(i128::from);
            Arc::new(wide.with_data_type(wanted.clone()))
        }
        // Only the spelling of a time zone can differ.
        (own, _) if own != wanted => {
            arrow_array::make_array(array.to_data().into_builder().data_type(wanted.clone()).build()?)
        }
        _ => array.clone(),
    })
}

/// About how many bytes `array` takes once it is plain. This copies no text.
pub fn plain_bytes(array: &dyn Array) -> usize {
    use DataType::*;
    let of_items = |items: &dyn Array, range: Range<usize>| plain_bytes(&items.slice(range.start, range.len()));
    let of_views = |items: &dyn Array, ranges: &mut dyn Iterator<Item = Range<usize>>| -> usize {
        ranges.map(|range| of_items(items, range)).sum()
    };
    let inner = match array.data_type() {
        Utf8 => span(array.as_string::<i32>().offsets()).len(),
        LargeUtf8 => span(array.as_string::<i64>().offsets()).len(),
        Binary => span(array.as_binary::<i32>().offsets()).len(),
        LargeBinary => span(array.as_binary::<i64>().offsets()).len(),
        Utf8View => array.as_string_view().lengths().map(|length| length as usize).sum(),
        BinaryView => array.as_binary_view().lengths().map(|length| length as usize).sum(),
        FixedSizeBinary(width) => *width as usize * array.len(),
        Dictionary(..) | RunEndEncoded(..) => entries_of(array).map_or(0, |(entries, keys)| used_bytes(entries, &keys)),
        List(_) => of_items(array.as_list::<i32>().values(), span(array.as_list::<i32>().offsets())),
        LargeList(_) => of_items(array.as_list::<i64>().values(), span(array.as_list::<i64>().offsets())),
        ListView(_) => {
            let lists = array.as_list_view::<i32>();
            of_views(lists.values(), &mut (0..lists.len()).map(|row| of_view(lists, row)))
        }
        LargeListView(_) => {
            let lists = array.as_list_view::<i64>();
            of_views(lists.values(), &mut (0..lists.len()).map(|row| of_view(lists, row)))
        }
        FixedSizeList(..) => plain_bytes(array.as_fixed_size_list().values()),
        Map(..) => of_items(array.as_map().entries(), span(array.as_map().offsets())),
        Struct(_) => array.as_struct().columns().iter().map(|part| plain_bytes(part)).sum(),
        _ => 0,
    };
    inner + VALUE_BYTES * array.len()
}

/// The plain bytes of the `entries` that have these `keys`, once for each key.
fn used_bytes(entries: &dyn Array, keys: &[usize]) -> usize {
    let length: &dyn Fn(usize) -> usize = match entries.data_type() {
        DataType::Utf8 => &|key| entries.as_string::<i32>().value(key).len(),
        DataType::LargeUtf8 => &|key| entries.as_string::<i64>().value(key).len(),
        DataType::Utf8View => &|key| entries.as_string_view().value(key).len(),
        fixed if fixed.is_primitive() => return 0,
        _ => &|key| plain_bytes(&entries.slice(key, 1)),
    };
    keys.iter().map(|&key| length(key)).sum()
}

/// The entries of a dictionary or of an array of runs, and the index of each row's. An empty dictionary has none.
fn entries_of(array: &dyn Array) -> Option<(&ArrayRef, Vec<usize>)> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        return (!dictionary.values().is_empty()).then(|| (dictionary.values(), dictionary.normalized_keys()));
    }
    downcast_run_array! {
        array => Some((array.values(), (0..array.len()).map(|row| array.get_physical_index(row)).collect())),
        _ => None
    }
}

fn of_view<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>, row: usize) -> Range<usize> {
    let start = lists.offsets()[row].as_usize();
    start..start + lists.sizes()[row].as_usize()
}

/// The part of their buffer that `offsets` cover.
fn span<O: OffsetSizeTrait>(offsets: &[O]) -> Range<usize> {
    offsets[0].as_usize()..offsets[offsets.len() - 1].as_usize()
}

fn narrow(offset: usize) -> Result<i32> {
    i32::try_from(offset).map_err(|_| ArrowError::OffsetOverflowError(offset))
}

/// The same text over only its own part of the buffer, which is shared and not copied.
fn rebased<T: ByteArrayType>(array: &GenericByteArray<T>) -> Result<BinaryArray> {
    let span = span(array.offsets());
    narrow(span.len())?;
    let offsets = array.offsets().iter().map(|offset| offset.as_usize().wrapping_sub(span.start) as i32).collect();
    let bytes = array.values().slice_with_length(span.start, span.len());
    GenericByteArray::<BinaryType>::try_new(OffsetBuffer::new(offsets), bytes, array.nulls().cloned())
}

fn gathered<T: ByteViewType + ?Sized>(array: &GenericByteViewArray<T>) -> BinaryArray {
    array.iter().map(|text| text.map(AsRef::<[u8]>::as_ref)).collect()
}

fn text(bytes: BinaryArray, wanted: &DataType) -> Result<ArrayRef> {
    Ok(if *wanted == DataType::Utf8 { Arc::new(StringArray::try_from_binary(bytes)?) } else { Arc::new(bytes) })
}

/// The value of each row of a dictionary, or of an array of runs.
fn written_out(array: &ArrayRef) -> Result<ArrayRef> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        if dictionary.values().is_empty() {
            return Ok(new_null_array(dictionary.values().data_type(), array.len()));
        }
        return take(dictionary.values(), dictionary.keys(), None);
    }
    let (values, runs) = entries_of(array).expect("an array that is no dictionary has runs");
    take(values, &runs.into_iter().map(|run| run as u64).collect::<UInt64Array>(), None)
}

/// The items of any kind of lists or maps, end to end, with their offsets.
fn list_items(array: &ArrayRef) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    fn of_list<O: OffsetSizeTrait>(lists: &GenericListArray<O>, row: usize) -> Range<usize> {
        span(&lists.offsets()[row..row + 2])
    }
    match array.data_type() {
        DataType::List(_) => join(array, array.as_list::<i32>().values(), |row| of_list::<i32>(array.as_list(), row)),
        DataType::LargeList(_) => {
            join(array, array.as_list::<i64>().values(), |row| of_list::<i64>(array.as_list(), row))
        }
        DataType::ListView(_) => {
            join(array, array.as_list_view::<i32>().values(), |row| of_view::<i32>(array.as_list_view(), row))
        }
        DataType::LargeListView(_) => {
            join(array, array.as_list_view::<i64>().values(), |row| of_view::<i64>(array.as_list_view(), row))
        }
        DataType::Map(..) => join(array, array.as_map().entries(), |row| span(&array.as_map().offsets()[row..row + 2])),
        _ => {
            let lists = array.as_fixed_size_list();
            let width = lists.value_length() as usize;
            join(array, lists.values(), |row| row * width..(row + 1) * width)
        }
    }
}

/// Joins the range of `items` that each of `lists` has. A null list may hide items, and those are left out.
fn join(
    lists: &dyn Array,
    items: &dyn Array,
    range_of: impl Fn(usize) -> Range<usize>,
) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    let mut offsets = vec![0];
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut count = 0;
    for row in 0..lists.len() {
        let range = if lists.is_valid(row) { range_of(row) } else { 0..0 };
        count += range.len();
        offsets.push(narrow(count)?);
        match runs.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if last.end == range.start => last.end = range.end,
            _ => runs.push(range),
        }
    }
    let joined = match &runs[..] {
        [only] => items.slice(only.start, only.len()),
        _ => take(items, &runs.into_iter().flatten().map(|index| index as u64).collect::<UInt64Array>(), None)?,
    };
    Ok((OffsetBuffer::new(offsets.into()), joined))
}
