//! Decodes postcard by the schema that it was written under, so that serde can match the fields by name.

use std::cell::Cell;

use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_reflection::{ContainerFormat, Format, Named, Registry, VariantFormat};

use super::schema::Schema;

pub(super) fn decode<T: DeserializeOwned>(schema: &Schema, bytes: &[u8]) -> Result<T, Error> {
    T::deserialize(Encoded { types: &schema.types, rest: &Cell::new(bytes), shape: Shape::Plain(&schema.root) })
}

/// What the schema says that the next bytes hold.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Plain(&'a Format),
    Tuple(&'a [Format]),
    Struct(&'a [Named<Format>]),
}

/// One value at the front of the bytes that are left.
#[derive(Clone, Copy)]
struct Encoded<'a, 'de> {
    types: &'a Registry,
    rest: &'a Cell<&'de [u8]>,
    shape: Shape<'a>,
}

/// An enum's variant as a map from its name to its contents, which is how serde passes variants on.
type Variant<'a, 'de> = MapDeserializer<'de, std::iter::Once<(&'a str, Encoded<'a, 'de>)>, Error>;

impl<'a, 'de> Encoded<'a, 'de> {
    fn read<T: Deserialize<'de>>(self) -> Result<T, Error> {
        let (value, rest) = postcard::take_from_bytes(self.rest.get()).map_err(Error::custom)?;
        self.rest.set(rest);
        Ok(value)
    }

    fn of(self, format: &'a Format) -> Self {
        Self { shape: Shape::Plain(format), ..self }
    }

    fn container(self) -> Option<&'a ContainerFormat> {
        if let Shape::Plain(Format::TypeName(name)) = self.shape { self.types.get(name) } else { None }
    }

    /// Each item takes a byte at least, so a damaged length cannot start a long loop.
    fn length(self) -> Result<usize, Error> {
        let length = self.read()?;
        if length <= self.rest.get().len() { Ok(length) } else { Err(Error::custom("a list is cut short")) }
    }

    fn variant(self) -> Result<Variant<'a, 'de>, Error> {
        let Some(ContainerFormat::Enum(variants)) = self.container() else { return Err(Error::custom("no enum")) };
        let Named { name, value } = variants.get(&self.read()?).ok_or_else(|| Error::custom("an unknown variant"))?;
        let shape = match value {
            VariantFormat::NewType(format) => Shape::Plain(format),
            VariantFormat::Tuple(formats) => Shape::Tuple(formats),
            VariantFormat::Struct(fields) => Shape::Struct(fields),
            VariantFormat::Unit | VariantFormat::Variable(_) => Shape::Plain(&Format::Unit),
        };
        Ok(MapDeserializer::new(std::iter::once((name.as_str(), Self { shape, ..self }))))
    }

    fn visit_list<V: Visitor<'de>>(
        self,
        items: impl Iterator<Item = &'a Format>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        SeqDeserializer::new(items.map(|format| self.of(format))).deserialize_any(visitor)
    }

    fn visit_plain<V: Visitor<'de>>(self, format: &'a Format, visitor: V) -> Result<V::Value, Error> {
        match format {
            Format::Unit => visitor.visit_unit(),
            Format::Bool => visitor.visit_bool(self.read()?),
            Format::I8 => visitor.visit_i8(self.read()?),
            Format::U8 => visitor.visit_u8(self.read()?),
            Format::I16 | Format::I32 | Format::I64 => visitor.visit_i64(self.read()?),
            Format::U16 | Format::U32 | Format::U64 => visitor.visit_u64(self.read()?),
            Format::F32 => visitor.visit_f32(self.read()?),
            Format::F64 => visitor.visit_f64(self.read()?),
            Format::Str => visitor.visit_borrowed_str(self.read()?),
            Format::Bytes => visitor.visit_borrowed_bytes(self.read()?),
            Format::Option(inner) if self.read()? => visitor.visit_some(self.of(inner)),
            Format::Option(_) => visitor.visit_none(),
            Format::Seq(item) => self.visit_list(std::iter::repeat_n(&**item, self.length()?), visitor),
            Format::TupleArray { content, size } => self.visit_list(std::iter::repeat_n(&**content, *size), visitor),
            Format::Tuple(items) => self.visit_list(items.iter(), visitor),
            Format::Map { key, value } => {
                MapDeserializer::new(std::iter::repeat_n((self.of(key), self.of(value)), self.length()?))
                    .deserialize_any(visitor)
            }
            Format::TypeName(name) => match self.container() {
                Some(ContainerFormat::UnitStruct) => visitor.visit_unit(),
                Some(ContainerFormat::NewTypeStruct(inner)) => visitor.visit_newtype_struct(self.of(inner)),
                Some(ContainerFormat::TupleStruct(items)) => self.visit_list(items.iter(), visitor),
                Some(ContainerFormat::Struct(fields)) => {
                    Self { shape: Shape::Struct(fields), ..self }.deserialize_any(visitor)
                }
                Some(ContainerFormat::Enum(_)) => self.variant()?.deserialize_any(visitor),
                None => Err(Error::custom(format!("the schema lacks {name}"))),
            },
            Format::I128 | Format::U128 | Format::Char | Format::Variable(_) => {
                Err(Error::custom(format!("no section stores {format:?}")))
            }
        }
    }
}

impl<'de> Deserializer<'de> for Encoded<'_, 'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.shape {
            Shape::Plain(format) => self.visit_plain(format, visitor),
            Shape::Tuple(items) => self.visit_list(items.iter(), visitor),
            Shape::Struct(fields) => {
                MapDeserializer::new(fields.iter().map(|field| (field.name.as_str(), self.of(&field.value))))
                    .deserialize_any(visitor)
            }
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(MapAccessDeserializer::new(self.variant()?))
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de> for Encoded<'_, 'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
